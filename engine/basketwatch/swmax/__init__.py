"""SWMax: maximal itemsets of a sliding window."""
