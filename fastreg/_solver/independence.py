"""Which columns the others span, and how far the rest are from that."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastreg._design.base import with_row_on_top
from fastreg._solver.factorization import has_room, null_lengths, whitening
from fastreg._solver.sample import Sample
from fastreg._threads import Team, split
from fastreg._types import EPSILON, Flags, Floats, Indices

PREDICTED_VALUES = 2**18
# A multiply-add of a sparse product costs as much as this many of a factorization.
SPARSE_COST = 15
FEWEST_STEPS = 100
# All the random probes have less than `FAINT` of a given direction with a chance of 5e-13.
N_PROBES, FAINT = 3, 1e-4
# Iteration cannot tell a smaller eigenvalue from 0.
LEAST_EIGENVALUE = 1e-10


class Independence(NamedTuple):
    null: Floats  # standardized coefficients that change no fit, one set to a row
    length: float  # of the longest Newton step for slopes within [-1, 1], in the Gram's norm
    sparse: "SparseGram | None"  # of the columns that span the rest, if iteration found them

    @property
    def is_loose(self) -> Flags:
        return abs(self.null).max(axis=0, initial=0) > EPSILON**0.75


def independence(sample: Sample, columns: Indices, team: Team) -> Independence | None:
    """None if some columns are nearly collinear but not exactly, or if there are too many."""
    key, known = columns.tobytes(), sample.last_independence
    if key not in known and len(columns) <= sample.problem.design.shape[0]:
        known.clear()
        known[key] = _by_iteration(sample, columns, team) or _by_factor(sample, columns, team)
    return known.get(key)


def longest_image(T: Floats) -> float:
    """A bound on |T e| for every e within [-1, 1]."""
    return float(np.linalg.norm(abs(T).sum(axis=1)))


def _by_factor(sample: Sample, columns: Indices, team: Team) -> Independence | None:
    design = sample.problem.design
    n_gathered = (sample.moments.gram is None) * design.values_in(columns)
    if not has_room(design, max(len(columns) ** 2, n_gathered)):
        return None
    gram = sample.gram(columns, team)
    T, dependent = whitening(gram, team)
    null = -(gram[dependent] @ T.T) @ T
    null[np.arange(len(dependent)), dependent] = 1
    if not _are_null(sample, columns, null):  # the Gram matrix's own rounding may be to blame
        for run, images in _images(sample, columns, null):
            V, moments = np.ascontiguousarray(images * sample.root_weights), sample.moments
            slopes = design.all_products(moments.shift, V, team) * moments.inverse_spread
            null[run] -= slopes[:, columns] @ T.T @ T
        if not _are_null(sample, columns, null):
            return None
    return Independence(null, longest_image(T), None)


def _by_iteration(sample: Sample, columns: Indices, team: Team) -> Independence | None:
    """Gives up once it has cost as much as a factorization would."""
    design, roots = sample.problem.design, sample.root_weights
    if not design.is_sparse or design.is_streamed:
        return None
    step_cost = 2 * N_PROBES * (design.values_in(columns) + design.shape[0])
    n_steps = min(len(columns) ** 3 / (3 * SPARSE_COST * step_cost), 10 * len(columns))
    if n_steps < FEWEST_STEPS:
        return None
    Z = design.gather(columns, sample.moments, np.sign(roots), team)
    ones = np.sign(roots) * sample.problem.options.intercept
    gram = SparseGram(with_row_on_top(ones, Z).tocsr(), int(n_steps), team)
    gram.is_kept[0] = sample.problem.options.intercept
    dependent = []
    while not (least := gram.least_eigenvalue(sample.weights)):
        if gram.n_steps <= 0:
            return None
        dependent.append(1 + abs(gram.flattest[1:]).argmax())
        gram.is_kept[dependent[-1]] = False
    null = np.eye(len(gram.is_kept), 0)
    if dependent:
        targets = gram.Z @ (gram.Z[dependent].toarray() * sample.weights).T
        null = -gram.solve(sample.weights, targets, EPSILON)[0]
        null[dependent, np.arange(len(dependent))] = 1
    if gram.n_steps <= 0 or not _are_null(sample, columns, null[1:].T):
        return None
    return Independence(null[1:].T, np.sqrt(len(gram.is_kept) / least), gram)


def _images(sample: Sample, columns: Indices, directions: Floats) -> Iterator[tuple[slice, Floats]]:
    """What they add to the centred fit, a few at a time."""
    design, coefs = sample.problem.design, directions * sample.moments.inverse_spread[columns]
    n_runs = 1 + len(coefs) * design.shape[0] // PREDICTED_VALUES
    for run in split(len(coefs), n_runs) if len(coefs) else ():
        yield run, sample.centred(design.multiply(columns, coefs[run]).T * sample.root_weights)


def _are_null(sample: Sample, columns: Indices, directions: Floats) -> bool:
    """As X itself must tell, since a Gram matrix has half its digits."""
    shifts = abs(sample.moments.center * sample.moments.inverse_spread)[columns]
    limits = null_lengths(directions, shifts, sample.problem.design.shape)
    runs = _images(sample, columns, directions)
    return all((np.linalg.norm(images, axis=1) <= limits[run]).all() for run, images in runs)


class SparseGram:
    """Z diag(weights) Z' on the rows of Z that are kept, for `n_steps` of conjugate gradients."""

    def __init__(self, Z: Any, n_steps: int, team: Team) -> None:
        self.Z, self.n_steps, self.team = Z, n_steps, team
        self.is_kept = np.ones(Z.shape[0], bool)
        self.probes = np.random.default_rng(0).standard_normal((Z.shape[0], N_PROBES))

    def least_eigenvalue(self, weights: Floats) -> float:
        """A lower bound, or 0. The direction that is most to blame is left in `flattest`.

        A residual is q(H) times its probe, for a polynomial with q(0) = 1 that is convex up to its
        first root. If it is under FAINT / 2, then q is at most 1/2 at every eigenvalue.
        """
        solutions, slope = self.solve(weights, self.probes, FAINT / 2)
        self.flattest = solutions[:, np.linalg.norm(solutions, axis=0).argmax()]
        return 1 / (2 * slope)

    def solve(self, weights: Floats, targets: Floats, accuracy: float) -> tuple[Floats, float]:
        """For each column of `targets`. Also returns the steepest -q'(0), or inf on failure."""
        residuals = targets * self.is_kept[:, None]
        solutions, directions = 0 * residuals, residuals.copy()
        squares = (residuals * residuals).sum(axis=0)
        slopes, reaches = 0 * squares, 1 + 0 * squares  # the same recurrence, at eigenvalue 0
        while (is_open := squares > accuracy**2).any():
            self.team.checkpoint()
            self.n_steps -= 1
            if self.n_steps <= 0 or not slopes.max() * LEAST_EIGENVALUE < 1:
                return solutions, np.inf
            changes = self.Z.T @ directions
            weighted = changes * weights[:, None]
            steps = np.where(is_open, squares / np.einsum("ij,ij->j", changes, weighted), 0)
            solutions += steps * directions
            residuals -= steps * (self.Z @ weighted) * self.is_kept[:, None]
            before, squares = squares, (residuals * residuals).sum(axis=0)
            turns = np.where(is_open, squares / before, 0)
            directions = residuals + turns * directions
            slopes, reaches = slopes + steps * reaches, 1 + turns * reaches
        return solutions, float(slopes.max())
