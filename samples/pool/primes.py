"""The work. This is all that a worker needs."""

import math


def count_primes(bounds):
    return sum(is_prime(number) for number in range(*bounds))


def is_prime(number):
    return number > 1 and all(number % each for each in range(2, math.isqrt(number) + 1))
