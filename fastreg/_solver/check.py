"""Tests a block of solutions against every column, and ranks the columns that may enter next."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastreg._solver.screen import LEAST_VIOLATOR, screen, sketch
from fastreg._solver.terms import entries_of, pooled_by_group
from fastreg._types import Floats, Indices

Correlate = Callable[[Indices, Floats], Floats]


class Findings(NamedTuple):
    worst: Floats  # for each lambda, the largest at which an outside column enters, if larger
    candidates: Indices
    priorities: Floats  # above 1 for a candidate that is forecast to enter

    def without_twins(self, outside: Floats) -> "Findings":
        """Outside columns whose priority another has too surely repeat it: a lasso needs one."""
        is_new = self.priorities[1:] < self.priorities[:-1] * (1 - 1e-13)
        if np.count_nonzero(is_new) == len(is_new):
            return self
        is_first = np.append(True, is_new)
        runs, is_inside = is_first.cumsum() - 1, outside[self.candidates] == 0
        kept = is_inside | (is_first & (np.bincount(runs, is_inside) == 0)[runs])
        return Findings(self.worst, self.candidates[kept], self.priorities[kept])


@dataclass
class Check:
    """Digests the products of X with the block's residuals, a panel of columns at a time."""

    scales: Floats  # the rows of `ScaledPenalty.scales`
    outside: Floats  # 1 for a column that is not in the working set
    lambdas: Floats
    margins: Floats  # added to each correlation's size; minus its rounding error, if it is exact
    next_lambda: float
    quota: int
    mix: Floats | None = None  # makes the residuals' products from those of a sketch

    def sketched(self, V: Floats, root_weights: Floats) -> Floats:
        """Fewer vectors than the residuals V, whose products clear nearly all the columns."""
        found = sketch(V, root_weights, self.lambdas, self.scales, self.outside)
        if found is None:
            return V
        self.exact = self.margins, V
        vectors, self.mix, errors = found
        self.margins = self.margins + errors
        return vectors

    def digest(self, panel: slice, products: Floats) -> Findings:
        found = screen(
            products, self.mix, self.lambdas, self.margins, self.next_lambda, self.scales,
            self.outside, panel.start, self.quota,
        )  # fmt: skip
        return Findings(*found)

    def narrowed(self, panel: slice) -> "Check":
        """For an X of these columns alone. It is small enough to send to where they are."""
        return replace(self, scales=self.scales[:, panel].copy(), outside=self.outside[panel])

    def merge(self, parts: list[Findings], correlate: Correlate) -> Findings:
        """The findings over all columns, with the strongest candidate first."""
        worst, candidates, priorities = parts[0]
        if len(parts) > 1:
            worsts, candidates, priorities = map(np.concatenate, zip(*parts, strict=True))
            worst = worsts.reshape(len(parts), -1).max(axis=0)
        if self.mix is not None and np.count_nonzero(worst):
            worst = self._settle(candidates, priorities, correlate)
        if len(candidates) > 2 * self.quota:
            kept = priorities.argpartition(-self.quota)[-self.quota :]
            candidates, priorities = candidates[kept], priorities[kept]
        order = (-priorities).argsort()[: self.quota]
        return Findings(worst, candidates[order], priorities[order])

    def _settle(self, candidates: Indices, priorities: Floats, correlate: Correlate) -> Floats:
        """Checks exactly the columns that a sketch could not clear, and mends their priorities."""
        (margins, V), suspects = self.exact, (priorities > LEAST_VIOLATOR).nonzero()[0]
        columns = candidates[suspects]
        correlations = correlate(columns, V)
        scales, size = self.scales.take(columns, 1), len(columns)
        scales[0] = 1
        worst, kept, own = screen(
            correlations, None, self.lambdas, margins, self.next_lambda, scales, np.ones(size), 0,
            size,
        )  # fmt: skip
        priorities[suspects] = 0
        priorities[suspects[kept]] = own
        return worst


@dataclass
class JointCheck(Check):
    """For groups and for several outputs, where it takes many products to tell who enters."""

    are_tied: bool = False
    groups: Indices | None = None

    def sketched(self, V: Floats, root_weights: Floats) -> Floats:
        return V

    def digest(self, panel: slice, products: Floats) -> Any:
        by_output = products.reshape(len(self.lambdas), -1, products.shape[1])
        has_groups = self.groups is not None
        entries = entries_of(
            by_output, -self.margins, self.scales[:, panel], self.are_tied, has_groups
        )
        # A group may lie across panels, so it waits for all of them.
        return entries if has_groups else self._rank(panel, entries[:, 0])

    def narrowed(self, panel: slice) -> Check:
        groups = None if self.groups is None else self.groups[panel]
        return replace(super().narrowed(panel), groups=groups)  # type: ignore[call-arg]

    def _rank(self, panel: slice, entries: Floats) -> Findings:
        scales = np.ones((3, entries.shape[1]))
        scales[2] = 0
        worst, candidates, priorities = screen(
            entries, None, self.lambdas, 0 * self.margins, self.next_lambda, scales,
            self.outside[panel], 0, self.quota,
        )  # fmt: skip
        return Findings(worst, candidates + panel.start, priorities)

    def merge(self, parts: list[Any], correlate: Correlate) -> Findings:
        if self.groups is not None:
            pooled = pooled_by_group(np.concatenate(parts, axis=2), self.groups)
            parts = [self._rank(slice(0, None), pooled)]
        return super().merge(parts, correlate)
