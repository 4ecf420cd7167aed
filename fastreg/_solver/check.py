"""Tests a block of solutions against every column, and ranks the columns that may enter next."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastreg._solver.scaled_penalty import ScaledPenalty
from fastreg._solver.screen import screen
from fastreg._types import Floats, Indices

# A column whose forecast falls further short of entering than this is not worth holding.
LEAST_PRIORITY = 0.6


class Findings(NamedTuple):
    worst: Floats  # for each lambda, the largest at which an outside column enters, if larger
    candidates: Indices
    priorities: Floats  # above 1 for a candidate that is forecast to enter


@dataclass
class Check:
    """Digests the products of X with the block's residuals, a panel of columns at a time."""

    penalty: ScaledPenalty
    inverse_spread: Floats
    outside: Floats  # 1 for a column that is not in the working set
    lambdas: Floats
    noise: Floats  # the rounding error of a correlation, at each lambda
    next_lambda: float
    quota: int

    def digest(self, panel: slice, products: Floats) -> Findings:
        up, down = self.penalty.up[panel], self.penalty.down[panel]
        return self._screen(panel, products, self.noise, self.inverse_spread[panel], up, down)

    def _screen(self, panel: slice, products: Floats, noise: Floats, *scales: Floats) -> Findings:
        inverse_spread, up, down = scales
        worst, priority = screen(
            products, self.lambdas, noise, self.next_lambda, inverse_spread, up, down,
            self.outside[panel],
        )  # fmt: skip
        candidates = (priority > LEAST_PRIORITY).nonzero()[0]
        if len(candidates) > self.quota:
            candidates = candidates[priority[candidates].argpartition(-self.quota)[-self.quota :]]
        return Findings(worst, candidates + panel.start, priority[candidates])

    def merge(self, parts: list[Findings]) -> Findings:
        """The findings over all columns, with the strongest candidate first."""
        worst, candidates, priorities = zip(*parts, strict=True)
        priority = np.concatenate(priorities)
        order = (-priority).argsort()[: self.quota]
        return Findings(np.max(worst, axis=0), np.concatenate(candidates)[order], priority[order])


class JointCheck(Check):
    """For groups and for several outputs, where it takes many products to tell who enters."""

    def digest(self, panel: slice, products: Floats) -> Any:
        correlations = products.reshape(len(self.lambdas), -1, products.shape[1])
        entries = self.penalty.entries(correlations * self.inverse_spread[panel], self.noise, panel)
        # A group may lie across panels, so it waits for all of them.
        return self._rank(panel, entries[:, 0]) if self.penalty.groups is None else entries

    def _rank(self, panel: slice, entries: Floats) -> Findings:
        ones = np.ones(entries.shape[1])
        return self._screen(panel, entries, 0 * self.noise, ones, ones, 0 * ones)

    def merge(self, parts: list[Any]) -> Findings:
        if self.penalty.groups is not None:
            parts = [self._rank(slice(0, None), self.penalty.pooled(np.concatenate(parts, axis=2)))]
        return super().merge(parts)
