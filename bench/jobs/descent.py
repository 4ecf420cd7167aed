"""Gradient descent against the same loop in NumPy."""

import numpy as np

import fastreg as fr
from bench.jobs.job import Contest, Job, path_difference, regression


def thousand_steps(n: int, p: int) -> Contest:
    """Both sides are given the step, so they must end at the same iterate."""
    X, y = regression(n, p)
    options = {"step": n / np.linalg.eigvalsh(X.T @ X)[-1], "n_steps": 1000}
    return Contest(
        lambda: fr.gd_path(X, y, **options),
        lambda: fr.reference.gd_path(X, y, **options),
        path_difference,
    )


JOBS = [
    Job("descent_tall", thousand_steps, (20_000, 200), "fastreg.reference", speedup=10),
    Job("descent_small", thousand_steps, (200, 50), "fastreg.reference", speedup=10),
]
