"""The Faust worker: its agents, and what keeps its copy of the relation current."""
