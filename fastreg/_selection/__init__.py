"""Choosing among the models of a path by their losses on held-out rows."""
