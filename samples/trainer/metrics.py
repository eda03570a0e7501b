"""A metric and a schedule, each from a large library."""

import scipy.stats
from transformers import get_constant_schedule_with_warmup


def correlation(predictions, targets):
    return scipy.stats.spearmanr(predictions, targets)[0]


def warm_up(optimizer):
    return get_constant_schedule_with_warmup(optimizer, num_warmup_steps=2)
