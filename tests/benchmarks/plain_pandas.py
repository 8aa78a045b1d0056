"""The peer of `load`: pandas reads and groups a CSV of lines, and pyfim mines it.

Its arguments are the file, the support, and "tuned" or "usual".
It prints the baskets and itemsets as JSON.
"""

import json
import math
import sys
from fractions import Fraction

import fim
import pandas

file, support, style = sys.argv[1:]
if style == "tuned":
    lines = pandas.read_csv(file, usecols=["receipt", "item", "quantity"])
    lines = lines[lines["quantity"] > 0]
    items = lines["item"].astype(object).groupby(lines["receipt"], sort=False)
else:
    lines = pandas.read_csv(file)
    items = lines[lines["quantity"] > 0].groupby("receipt")["item"]
baskets = items.agg(list).tolist()
min_count = math.ceil(Fraction(support) * len(baskets))
json.dump([len(baskets), fim.fpgrowth([*baskets, []], supp=-min_count)], sys.stdout)
