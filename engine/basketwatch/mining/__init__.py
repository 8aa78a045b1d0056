"""Encoded baskets, and the kernels that find and count itemsets and rules."""
