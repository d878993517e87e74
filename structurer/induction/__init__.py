"""Counts to a model: the two criteria, the ladder, the flow graph, the tree and its names."""
