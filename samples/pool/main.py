"""Count the primes in some ranges with a pool of workers, and print a report."""

import multiprocessing

from primes import count_primes
from report import print_report


def main():
    ranges = [(start, start + 20_000) for start in range(0, 80_000, 20_000)]
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        counts = pool.map(count_primes, ranges)
    print_report(ranges, counts)


if __name__ == "__main__":
    main()
