"""A script without a guard: it runs under fork, and fails under spawn."""

import statistics
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

SCALE = 3


def score(number):
    return SCALE * number**2


with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as pool:
    scores = list(pool.map(score, range(10)))

print("mean score:", statistics.mean(scores))
