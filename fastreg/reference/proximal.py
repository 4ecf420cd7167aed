"""ISTA and FISTA: a gradient step on the loss, then the penalty's proximal step."""

from collections.abc import Iterator

import numpy as np

from .problem import Problem, soft_threshold


def proximal_steps(
    problem: Problem, b: np.ndarray, lam: float, accelerated: bool
) -> Iterator[None]:
    """Improve `b` in place, by one step each time that the iterator is advanced."""
    l1, l2 = problem.penalties(lam)
    step = 1 / np.linalg.norm(problem.Z, 2) ** 2
    start, momentum = b.copy(), 1.0
    while True:
        moved = start + step * (problem.Z.T @ problem.residual(start))
        shrunk = soft_threshold(moved, step * l1) / (1 + step * l2)
        updated = np.clip(shrunk, problem.lower, problem.upper)
        change, b[:] = updated - b, updated

        # FISTA starts the next step further along this one, unless momentum has led uphill.
        if not accelerated or (start - b) @ change > 0:
            momentum = 1.0
        earlier, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        start = b + (earlier - 1) / momentum * change
        yield
