"""The order in which a path visits lambdas, and how many it solves between passes over X."""

from math import ceil, log

import numpy as np

from fastreg._types import Flags, Floats

# A longer jump than this is made in steps, which keep the support small and the start good.
LONGEST_JUMP = 0.6
# Below this share of the first lambda, steps no longer help.
DEEPEST_WAYPOINT = 1e-6

WALKS_AT_ONCE = 16
BLOCK_LENGTH, LONGEST_BLOCK = 12, 40
# A block's last lambda over the one before its first: the usual ratio, and the least.
BLOCK_SPAN, WIDEST_BLOCK = 0.6, 0.3


def with_waypoints(lambdas: Floats, start: float) -> tuple[Floats, Flags]:
    """The decreasing `lambdas` with steps put into their long jumps, and which are the caller's."""
    before = np.minimum(np.concatenate([[start], lambdas[:-1]]), start)
    after = np.maximum(lambdas, DEEPEST_WAYPOINT * start)
    wanted = np.ones(len(lambdas), bool)
    for i in (after < LONGEST_JUMP * before).nonzero()[0][::-1]:
        n_steps = ceil(log(after[i] / before[i], LONGEST_JUMP))
        steps = before[i] * (after[i] / before[i]) ** (np.arange(1, n_steps) / n_steps)
        lambdas = np.concatenate([lambdas[:i], steps, lambdas[i:]])
        wanted = np.concatenate([wanted[:i], np.zeros(len(steps), bool), wanted[i:]])
    return lambdas, wanted


def block_end(lambdas: Floats, position: int, previous: float, longest: int) -> int:
    """Where the block that starts at `position`, coming from `previous`, ends."""
    ahead = lambdas[position : position + LONGEST_BLOCK].tolist()
    length = max(BLOCK_LENGTH, sum(lam >= BLOCK_SPAN * previous for lam in ahead))
    length = max(1, min(length, longest, sum(lam >= WIDEST_BLOCK * previous for lam in ahead)))
    # A short tail is not worth a pass of its own.
    return len(lambdas) if len(lambdas) - position <= 1.4 * length else position + length


def ridge_tolerance(tol: float) -> float:
    """Ridge's gap is the square of the coefficients' error, where the lasso's is that error."""
    return min(tol * tol, tol)
