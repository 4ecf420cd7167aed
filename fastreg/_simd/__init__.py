"""Vector kernels in C, compiled for several instruction sets and chosen at import."""
