"""The caller's data and options in, one checked Problem out."""
