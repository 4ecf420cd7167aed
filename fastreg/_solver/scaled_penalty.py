"""The caller's penalty and bounds, restated for the coefficients of unit-norm columns."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastreg._design.moments import Moments
from fastreg._problem.problem import Problem
from fastreg._solver.terms import entries_of, pooled_by_group, scales_of, terms_of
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
        terms = terms_of(columns, self.l1, self.weights, self.units, 1 - self.l1_ratio, self.usable)
        if self.bounds is not None:
            bounds = self.bounds[:, columns] * self.moments.spread[columns]
            np.copyto(terms[:, LOWER:], bounds.T, where=self.usable[columns, None])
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
        _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
        numbers = firsts[numbers]  # in the order of the slots, as memory is best read
        is_lone = ~is_penalized | (np.bincount(numbers)[numbers] == 1)
        members = np.where(is_lone, len(keys), numbers).argsort(kind="stable")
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

    def entries(self, products: Floats, noise: Floats) -> Floats:
        """The lambda at which each column enters, given X's products with the residuals."""
        are_tied, groups = self.problem.ties_outputs, self.groups
        entries = entries_of(products[None], noise, self.scales, are_tied, groups is not None)
        return (entries if groups is None else pooled_by_group(entries, groups)).ravel()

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
        scales = scales_of(self.moments.inverse_spread, self.l1, self.usable)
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
