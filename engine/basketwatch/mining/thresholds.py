"""Support and confidence as exact fractions. In floats, 0.07 × 100 is more than 7."""

from fractions import Fraction
from functools import lru_cache

_MAX_BASKETS = 2**31


@lru_cache(maxsize=256)
def exact(share: float) -> Fraction:
    """The decimal that the user wrote."""
    return Fraction(str(share))


def min_count_for(support: float, baskets: int) -> int:
    """⌈support × baskets⌉, and at least 1."""
    share = exact(support)
    return max(1, -(-share.numerator * baskets // share.denominator))


@lru_cache(maxsize=256)
def small_ratio(share: float) -> tuple[int, int]:
    """A numerator and denominator whose products with counts fit 64 bits.

    It is the least fraction at or above `share` with a denominator that a count can have, so a
    ratio of counts reaches it exactly when it reaches `share`.
    """
    nearest = exact(share).limit_denominator(_MAX_BASKETS)
    numerator, denominator = nearest.as_integer_ratio()
    if nearest >= exact(share):
        return numerator, denominator
    # The next term of the Farey sequence.
    following = -pow(numerator, -1, denominator) % denominator
    following += (_MAX_BASKETS - following) // denominator * denominator
    return (numerator * following + 1) // denominator, following
