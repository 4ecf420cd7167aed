"""Walks any number of paths over one X in step, so that they share each pass over it."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from fastreg._simd.kernels import aligned_rows
from fastreg._solver.check import Check, Findings
from fastreg._solver.screen import LEAST_VIOLATOR
from fastreg._solver.walk import Walk
from fastreg._threads import Team
from fastreg._types import Floats, Indices


@dataclass
class SharedPass:
    """Hands each check its rows of a panel's products."""

    checks: list[Check]
    ends: list[int]

    def __call__(self, panel: slice, products: Floats) -> list[Findings]:
        starts = [0, *self.ends]
        return [
            check.digest(panel, products[start:end])
            for check, start, end in zip(self.checks, starts, self.ends, strict=False)
        ]

    def narrowed(self, panel: slice) -> "PanelPass":
        return PanelPass([check.narrowed(panel) for check in self.checks], self.ends)


class PanelPass(SharedPass):
    """For one panel of an X that is not in memory. It also tells which columns to keep at hand."""

    def __call__(self, panel: slice, products: Floats) -> list[Findings]:
        return [
            own._replace(candidates=own.candidates + panel.start) if type(own) is Findings else own
            for own in super().__call__(slice(0, products.shape[1]), products)
        ]

    @property
    def quota(self) -> int:
        return sum(check.quota for check in self.checks)

    def candidates(self, results: list[Findings]) -> tuple[Indices, Floats, int]:
        if type(results[0]) is not Findings:  # groups are ranked only after the pass
            return np.empty(0, np.intp), np.empty(0), 0
        _, columns, priorities = map(np.concatenate, zip(*results, strict=True))
        return columns, priorities, int(np.count_nonzero(priorities > LEAST_VIOLATOR))


def walk_together(walks: list[Walk], team: Team) -> None:
    """Takes planned walks to their ends."""
    total = sum(len(walk.lambdas) for walk in walks)
    team.progress.measure = lambda: (sum(walk.n_solved for walk in walks), total)
    while walks_left := [walk for walk in walks if not walk.finished]:
        shift = walks_left[0].sample.moments.shift
        sharing = [walks_left[0], *(walk for walk in walks_left[1:] if _suits(shift, walk))]
        while active := [walk for walk in sharing if not walk.finished]:
            blocks = zip(active, team.map(Walk.advance, active), strict=True)
            if waiting := {walk: V for walk, V in blocks if V is not None}:
                _check_together(waiting, shift, team)


def _suits(shift: Floats, walk: Walk) -> bool:
    """Whether products about `shift` keep their digits: it may come from a held-out outlier."""
    moments = walk.sample.moments
    return bool((abs(shift - moments.center) * moments.inverse_spread).max() < 100)


def _check_together(waiting: dict[Walk, Floats], shift: Floats, team: Team) -> None:
    walks = list(waiting)
    design = walks[0].sample.problem.design
    ends, (V, *others) = list(accumulate(map(len, waiting.values()))), waiting.values()
    if others or V.strides[0] % 64:
        V = np.concatenate([V, *others], out=aligned_rows(ends[-1], design.shape[0]))
    # Residuals sum to 0 if there is an intercept, so one shift serves walks with any centres.
    panels = design.scan(shift, V, SharedPass([walk.check for walk in walks], ends), team)

    def accept(i: int) -> None:
        walks[i].accept([panel[i] for panel in panels])

    team.map(accept, range(len(walks)))
