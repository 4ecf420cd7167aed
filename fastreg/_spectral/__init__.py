"""Ridge and its relatives in closed form, from one decomposition of the short side of X."""
