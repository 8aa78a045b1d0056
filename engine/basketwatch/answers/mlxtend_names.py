"""An answer's columns as mlxtend names and defines them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketwatch.answers.tables import Columns
from basketwatch.errors import InputError


def mlxtend_columns(columns: Columns, baskets: int) -> dict[str, Any]:
    """Those of its `apriori` for itemsets, and those of its `association_rules` for rules."""
    if "items" in columns:
        return {"support": np.array(columns["support"], float), "itemsets": _sets(columns["items"])}
    if "consequent_count" not in columns:
        raise InputError("mlxtend has tables only for itemsets and rules; use to_pandas()")
    counts = (columns[name] for name in ("count", "antecedent_count", "consequent_count"))
    both, left, right = (np.array(each, float) for each in counts)
    excess = both * baskets - left * right
    return {
        "antecedents": _sets(columns["antecedent"]),
        "consequents": _sets(columns["consequent"]),
        "antecedent support": left / baskets,
        "consequent support": right / baskets,
        **{name: np.array(columns[name], float) for name in ("support", "confidence", "lift")},
        "representativity": np.ones(both.size),  # no basket has unknown items
        "leverage": np.array(columns["leverage"], float),
        "conviction": np.nan_to_num(np.array(columns["conviction"], float), nan=np.inf),
        "zhangs_metric": _ratio(excess, np.maximum(both * (baskets - left), left * (right - both))),
        "jaccard": both / (left + right - both),
        "certainty": _ratio(excess, left * (baskets - right)),
        "kulczynski": (both / left + both / right) / 2,
    }


def _sets(lists: list[Any]) -> NDArray[Any]:
    return np.fromiter(map(frozenset, lists), object, len(lists))


def _ratio(above: NDArray[Any], below: NDArray[Any]) -> NDArray[Any]:
    """0 where it is undefined."""
    ratio: NDArray[Any] = np.divide(above, below, out=np.zeros(above.size), where=below != 0)
    return ratio
