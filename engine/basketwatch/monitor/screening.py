"""Sets aside the tests that cannot be significant, before any is worked out."""

import math

import numpy as np

from basketwatch.answers.differences import Rate
from basketwatch.mining.jit import Floats, Ints

# The most that the errors of Stirling's formula add up to in one table, and room for rounding.
_LOG_MARGIN = 0.5


def contenders(one: Rate, other: Rate, fdr: float) -> Ints:
    """The tests whose p-values matter. Taking the others' as 1 changes no q-value up to `fdr`.

    A p-value is at least the chance of the table itself. If only k of m tests can be significant,
    Benjamini–Hochberg passes none above fdr × k / m, which may in turn leave fewer.
    """
    least = np.exp(_log_chances(one, other) - _LOG_MARGIN)
    chosen, before = np.arange(least.size), least.size + 1
    while 0 < chosen.size < before:
        before = chosen.size
        chosen = chosen[least[chosen] <= fdr * before / least.size]
    return chosen


def _log_chances(one: Rate, other: Rate) -> Floats:
    hits, tries = one.hits + other.hits, one.tries + other.tries
    margins = (hits, tries - hits, one.tries, other.tries)
    cells = (one.hits, one.tries - one.hits, other.hits, other.tries - other.hits)
    return np.asarray(sum(map(_log_factorial, margins)) - sum(map(_log_factorial, (tries, *cells))))


def _log_factorial(counts: Ints) -> Floats:
    """By Stirling's formula, which is too low by less than 1/12."""
    following = counts + 1.0
    logs: Floats = (following - 0.5) * np.log(following) - following + math.log(math.tau) / 2
    return logs
