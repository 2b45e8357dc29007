"""Association rules from components to activities, and the windows that match them."""

from collections.abc import Sequence
from math import comb
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from pipeline.errors import InputError
from pipeline.recording import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_CANDIDATES = 1_000_000
ALWAYS = -1
NO_RULE = "No rule was found; lower min_support, min_confidence or threshold."
Miner = Literal["apriori", "fp-growth"]


def items_of(scores: FloatArray, threshold: float) -> BoolArray:
    """Binarise (n_windows, n_components): item 2k is "component k is high", 2k + 1 "is low"."""
    return np.stack([scores > threshold, scores < -threshold], axis=-1).reshape(len(scores), -1)


def item_name(item: int) -> str:
    return f"PC{item // 2 + 1} {'low' if item % 2 else 'high'}"


def _with_always(items: BoolArray) -> BoolArray:
    return np.column_stack([items, np.ones(len(items), bool)])


class Rules(NamedTuple):
    """One rule in each row, an activity's best first."""

    conditions: IntArray
    """Shape (n_rules, most_items), padded with `ALWAYS`."""
    activity: IntArray
    support: FloatArray
    """The share of all training windows that meet the conditions and show the activity."""
    confidence: FloatArray
    lift: FloatArray

    def matches(self, items: BoolArray) -> BoolArray:
        """Return (n_windows, n_rules)."""
        met: BoolArray = np.logical_and.reduce(_with_always(items)[:, self.conditions], axis=2)
        return met

    def condition_words(self, rule: int) -> str:
        return " and ".join(item_name(i) for i in self.conditions[rule].tolist() if i != ALWAYS)

    def table(self, activities: Sequence[str]) -> "DataFrame":
        from pandas import DataFrame

        return DataFrame(
            {
                "conditions": list(map(self.condition_words, range(len(self.activity)))),
                "activity": [activities[number] for number in self.activity.tolist()],
                **{name: getattr(self, name) for name in ("support", "confidence", "lift")},
            }
        )


def frequent_itemsets(
    items: BoolArray, miner: Miner, min_support: float, most_items: int
) -> list[tuple[int, ...]]:
    """Return the sets of up to ``most_items`` items that ``min_support`` of the rows hold."""
    import pandas as pd
    from mlxtend.frequent_patterns import apriori, fpgrowth

    common = int((items.mean(axis=0) >= min_support).sum())
    candidates = sum(comb(common, size) for size in range(1, most_items + 1))
    if candidates > MOST_CANDIDATES:
        raise InputError(
            f"Mining could try {candidates:,} itemsets, and the limit is {MOST_CANDIDATES:,}; "
            "raise min_support or threshold, or lower most_items."
        )
    table = pd.DataFrame(items)
    if miner == "apriori":
        found = apriori(table, min_support, max_len=most_items, low_memory=True)
    else:
        found = fpgrowth(table, min_support, max_len=most_items)
    return sorted(tuple(sorted(map(int, itemset))) for itemset in found["itemsets"])


def mine(
    items: BoolArray,
    labels: IntArray,
    *,
    miner: Miner = "apriori",
    min_support: float = 0.1,
    min_confidence: float = 0.2,
    most_items: int = 2,
    most_rules: int = 60,
) -> Rules:
    """Mine each activity's windows apart, so that a rare activity gets its rules too.

    ``min_support`` is therefore a share of one activity's windows, and ``most_rules`` is for each.
    """
    # One bit for each window, so that counting a rule's windows is a few machine words.
    bits = np.packbits(_with_always(items).T, axis=1)
    found = [[np.empty((0, most_items), int), np.empty(0, int), *np.empty((3, 0))]]
    for activity in np.unique(labels).tolist():
        own = labels == activity
        itemsets = frequent_itemsets(items[own], miner, min_support, most_items)
        if not itemsets:
            continue
        conditions = np.array([(*s, *[ALWAYS] * (most_items - len(s))) for s in itemsets])
        counts = []
        for some in np.array_split(conditions, len(conditions) // 2000 + 1):
            met = np.bitwise_and.reduce(bits[some], axis=1)
            counts.append(np.bitwise_count([met, met & np.packbits(own)]).sum(axis=2, dtype=int))
        met_by, right = np.hstack(counts)
        confidence = right / met_by
        lift = confidence / own.mean()
        # Sure and common both count: a rule that is sure of three windows is likely chance.
        worth = (confidence - own.mean()) * np.sqrt(right)
        best = np.argsort(-worth, kind="stable")
        best = best[(confidence[best] >= min_confidence) & (lift[best] > 1)][:most_rules]
        columns = (conditions, np.full(len(right), activity), right / len(items), confidence, lift)
        found.append([column[best] for column in columns])
    return Rules(*map(np.concatenate, zip(*found, strict=True)))
