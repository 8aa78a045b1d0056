import random

import pytest

import basketwatch as bw


@pytest.mark.parametrize("longest", [3, 30])  # the long ones do not fit one number
@pytest.mark.parametrize("top", [None, 1, 7, 40])
def test_ties_are_in_the_order_of_their_items(longest, top):
    rng = random.Random(longest)
    baskets = [rng.sample(range(60), rng.randint(1, longest)) for _ in range(14)]
    every = bw.mine(baskets, kind="closed", min_count=1).rows()
    expected = sorted(every, key=lambda row: (-row["count"], sorted(row["items"])))
    assert bw.mine(baskets, kind="closed", min_count=1, top=top).rows() == expected[:top]
