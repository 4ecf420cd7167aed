"""The caller's penalty and bounds, restated for the coefficients of unit-norm columns."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from fastreg._design.moments import Moments
from fastreg._problem.problem import Problem
from fastreg._types import Floats, Indices

L1, L2, LOWER, UPPER = range(4)


class Blocks(NamedTuple):
    """The variables that share a norm: block g is members[starts[g]:starts[g + 1]]."""

    starts: Indices
    members: Indices  # every variable, with the lone ones last
    n_tied: int  # for multi-task least squares without groups, the size of each block; else 1


class ScaledPenalty:
    """A coefficient here is the caller's times its column's spread."""

    def __init__(self, problem: Problem, moments: Moments, l1_ratio: float) -> None:
        self.l1_ratio, self.bounds, self.moments = l1_ratio, problem.bounds, moments
        p = len(moments.spread)
        self.usable = moments.spread > 0
        self.units = np.ones(p) if problem.options.standardize else moments.inverse_spread
        self.weights = self.units
        self.unpenalized: Indices = np.empty(0, np.intp)
        if problem.factors is not None:
            self.usable &= problem.factors < np.inf
            self.weights = np.where(self.usable, problem.factors, 0) * self.units
            self.unpenalized = (self.usable & (problem.factors == 0)).nonzero()[0]
        self.problem, self.groups = problem, problem.groups if l1_ratio else None
        self.has_blocks = self.groups is not None or (problem.ties_outputs and l1_ratio > 0)
        self.l1 = self.weights if l1_ratio == 1 else l1_ratio * self.weights
        if self.groups is not None:
            self.l1 = self.l1 * np.sqrt(np.bincount(self.groups))[self.groups]

    def terms(self, columns: Indices) -> Floats:
        """A row of (L1, L2, LOWER, UPPER) for each column. An unusable one is pinned at 0."""
        terms = np.empty((len(columns), 4))
        weights = self.weights[columns]
        terms[:, L1] = self.l1[columns]
        terms[:, L2] = (1 - self.l1_ratio) * weights * self.units[columns]
        if self.bounds is None:
            terms[:, LOWER:] = -np.inf, np.inf
        else:
            terms[:, LOWER:] = (self.bounds[:, columns] * self.moments.spread[columns]).T
        terms[~self.usable[columns]] = 1, 0, 0, 0
        return terms

    def ridge_scales(self) -> Floats:
        """What each column is multiplied by to make its L2 weight 1; 0 if it has none."""
        is_penalized = self.usable & (self.weights > 0)
        return np.where(is_penalized, 1 / (np.sqrt(self.weights) * np.sqrt(self.units)), 0)

    def variables(self, columns: Indices) -> Floats:
        """The terms of these columns, for each output in turn."""
        terms, n_outputs = self.terms(columns), len(self.moments.y_center)
        return terms if n_outputs == 1 else np.tile(terms, (n_outputs, 1))

    def blocks(self, columns: Indices) -> Blocks | None:
        """Among the `variables` of whole groups of columns."""
        if not self.has_blocks:
            return None
        outputs = np.arange(len(self.moments.y_center))[:, None]
        keys = (columns if self.groups is None else self.groups[columns]) * len(outputs)
        keys = (keys + outputs * (not self.problem.ties_outputs)).ravel()
        is_penalized = np.tile(self.usable[columns] & (self.l1[columns] > 0), len(outputs))
        keys[~is_penalized] = -1
        _, numbers, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        is_lone = ~is_penalized | (sizes[numbers] == 1)
        members = np.where(is_lone, len(sizes), numbers).argsort(kind="stable")
        starts = np.unique(np.append(0, np.bincount(numbers[~is_lone]).cumsum()))
        is_tied = self.groups is None and self.problem.is_gaussian
        return Blocks(starts, members, len(outputs) if is_tied else 1)

    def whole_groups(self, columns: Indices) -> Indices:
        """These columns, and all that share a group with one."""
        if self.groups is None:
            return columns
        is_touched = np.zeros(len(self.groups), bool)
        is_touched[self.groups[columns]] = True
        return is_touched[self.groups].nonzero()[0]

    def entries(self, correlations: Floats, noise: Floats, panel: slice) -> Floats:
        """From (lambdas, outputs, columns), the lambda at which each variable enters on its own.

        Outputs that are tied, or that no group will pool, are reduced to one.
        """
        up, down = self.scales[1:, panel]
        entries = np.maximum(correlations * up, correlations * -down)
        entries *= abs(correlations) > noise[:, None, None]
        if self.problem.ties_outputs:
            return np.sqrt(np.einsum("lkj,lkj->lj", entries, entries))[:, None]
        return entries.max(axis=1, keepdims=True) if self.groups is None else entries

    def narrowed(self, panel: slice) -> "ScaledPenalty":
        """Only what `entries` needs, for an X of these columns alone."""
        twin: Any = object.__new__(ScaledPenalty)
        twin.scales = self.scales[:, panel]
        twin.groups = None if self.groups is None else self.groups[panel]
        twin.problem = SimpleNamespace(ties_outputs=self.problem.ties_outputs)
        return twin

    def pooled(self, entries: Floats) -> Floats:
        """From the `entries` of all columns, each one's with its group, as (lambdas, columns)."""
        if self.groups is None:
            return entries[:, 0]
        rows = entries.reshape(-1, len(self.groups))
        squares = np.array([np.bincount(self.groups, row * row) for row in rows])
        return np.sqrt(squares.reshape(*entries.shape[:2], -1).max(axis=1)).take(self.groups, 1)

    def size(self, columns: Indices, values: Floats) -> float:
        """The penalty over lambda, for (outputs, columns) coefficients in the caller's units."""
        coefs, terms = (values * self.moments.spread[columns]).ravel(), self.variables(columns)
        sizes = abs(coefs) * terms[:, L1]
        if blocks := self.blocks(columns):
            edges = np.append(blocks.starts[:-1], np.arange(blocks.starts[-1], len(sizes)))
            sizes = np.hypot.reduceat(sizes[blocks.members], edges)
        return float(sizes.sum() + coefs**2 @ terms[:, L2] / 2)

    @cached_property
    def scales(self) -> Floats:
        """Three rows of factors. The first turns products with X into correlations.

        The others turn a positive and a negative one into the lambda at which its column enters.
        """
        scales = np.zeros((3, len(self.l1)))
        scales[0] = self.moments.inverse_spread
        np.divide(1, self.l1, out=scales[1], where=self.usable & (self.l1 > 0))
        scales[2] = scales[1]
        if self.bounds is not None:
            scales[1:] *= self.bounds[::-1] != 0
        return scales

    def from_caller_units(self, columns: Indices, values: Floats) -> Floats:
        terms = self.terms(columns)
        return (values * self.moments.spread[columns]).clip(terms[:, LOWER], terms[:, UPPER])

    def to_caller_units(self, columns: Indices, coefs: Floats) -> Floats:
        values = coefs * self.moments.inverse_spread[columns]
        if self.bounds is not None:
            # Scaling there and back must not carry a coefficient off or past its bound.
            for bound in self.bounds[:, columns]:
                np.copyto(values, bound, where=coefs == bound * self.moments.spread[columns])
            np.clip(values, *self.bounds[:, columns], out=values)
        return values
