"""Directions along which a likelihood rises without end (Albert and Anderson, 1984).

Such a direction moves no row's predictors away from its outcome, and some towards it. By Stiemke's
lemma, one exists unless the rows balance under positive weights, which non-negative least squares
decides. Its residual is then such a direction.
"""

from typing import Any

import numpy as np
from scipy import sparse

from fastreg._design.base import as_array, with_row_on_top
from fastreg._solver.factorization import triangle, truncated_svd
from fastreg._solver.sample import Sample, Separation
from fastreg._threads import Team
from fastreg._types import EPSILON, Flags, Floats, Indices

# An entry counts as separated if it moves by this many times the margins' rounding error.
BEYOND_DOUBT = 1e3
MOST_NAMED = 8
# A predictor this far towards its outcome may be on its way to infinity.
FAR = 12


def find_separation(
    sample: Sample, columns: Indices, is_open: Flags, hint: Floats, team: Team
) -> Separation | None:
    """`is_open` says which coefficients may fall and rise without end, as (2, outputs, columns).

    `hint` is (outputs, 1 + columns): intercepts and coefficients that may have run off.
    """
    search = _Search(sample, columns, is_open, team)
    found = search.by_single_columns()
    if found is None:
        D = search.scaled(hint)
        found = search.along(D, 0) or search.by_least_squares(search.is_open) or search.near(D)
        found = found and search.with_fewest_columns(found)
    return found


class _Search:
    """A direction D is (outputs, 1 + columns). Each of its `margins` must be at least 0.

    They are (2, outputs, rows): how far each predictor falls, then how far it rises.
    """

    def __init__(self, sample: Sample, columns: Indices, is_open: Flags, team: Team) -> None:
        self.sample, self.columns, self.team = sample, columns, team
        problem, self.is_counted = sample.problem, sample.weights > 0
        intercept, X = (
            problem.options.intercept,
            problem.design.gather_raw(columns, sample.moments, team),
        )
        # Medians, and rows of length 1, keep an outlier from hiding the other rows.
        self.origin = np.zeros(len(columns))
        if intercept and not sparse.issparse(X):
            self.origin = np.median(X[:, self.is_counted], axis=1)
            X = X - self.origin[:, None]
        stored = np.split(X.data, X.indptr[1:-1]) if sparse.issparse(X) else X
        self.scales = np.array(list(map(_typical_size, stored)))
        Z = with_row_on_top(np.full(X.shape[1], float(intercept)), X * (1 / self.scales)[:, None])
        self.lengths = np.sqrt((Z * Z).sum(axis=0))
        self.Z: Any = Z * (1 / np.where(self.lengths > 0, self.lengths, 1))
        self.Z = self.Z.tocsc() if sparse.issparse(Z) else self.Z
        self.is_open = np.insert(is_open, 0, intercept, axis=2)
        Y = sample.outcomes
        self.observed = Y.argmax(axis=0) if problem.family.is_coupled else None
        self.applies = np.array([problem.family.largest_mean > Y, Y > 0])
        self.binds = self.applies & self.is_counted
        self.may_gain = self.binds & ~self.binds[::-1]

    def scaled(self, model: Floats) -> Floats:
        levels = model[:, 0] + model[:, 1:] @ self.origin
        return (
            np.column_stack([levels, model[:, 1:] * self.scales])
            * self.is_open[(model > 0).astype(int), *np.indices(model.shape)]
        )

    def margins(self, D: Floats) -> Floats:
        changes = D @ self.Z
        if self.observed is not None:
            changes -= np.take_along_axis(changes, self.observed[None], 0)
        return np.array([-changes, changes])

    def _transposed(self, multipliers: Floats) -> Floats:
        """The gradient in D of the `margins` times these."""
        by_entry = multipliers[1] - multipliers[0]
        if self.observed is not None:
            by_entry[self.observed, np.arange(len(self.observed))] -= by_entry.sum(axis=0)
        return by_entry @ self.Z.T

    def along(self, D: Floats, error: float) -> Separation | None:
        """What D separates, if it does, given the rounding error of its margins."""
        margins = self.margins(D)
        error = error or 8 * EPSILON * float(abs(D).sum())
        entries: Any = np.any(self.may_gain & (margins > BEYOND_DOUBT * error), axis=0)
        if not (entries.any() and margins[self.binds].min() >= -error):
            return None
        sizes = abs(D[:, 1:]).max(axis=0)
        named = (-sizes).argsort()[: np.count_nonzero(sizes > BEYOND_DOUBT * error)]
        is_contrary: Any = (self.applies & (margins < -BEYOND_DOUBT * error)).any(axis=(0, 1))
        return Separation(self.sample.responses, self.columns[named], entries, is_contrary)

    def by_single_columns(self) -> Separation | None:
        """The commonest kind, such as a level with no cases, takes no solving however many."""
        falls, rises = self.binds.astype(float)
        if self.observed is not None:  # an output that rises takes from all the others
            is_observed = np.arange(len(falls))[:, None] == self.observed
            falls = np.where(is_observed, rises.sum(axis=0) > 1, falls)
        above, below = (1.0 * (self.Z > 0)).T, (1.0 * (self.Z < 0)).T
        may_fall, may_rise = self.is_open & [
            rises @ above + falls @ below == 0,
            falls @ above + rises @ below == 0,
        ]
        return self.along(1.0 * may_rise - may_fall, 0)

    def by_least_squares(self, is_open: Flags) -> Separation | None:
        """Projects the sum of the margins' gradients onto the directions that keep them all."""
        from scipy.optimize import nnls  # slow to import

        used = is_open[0] | is_open[1]
        total = self._transposed(self.may_gain.astype(float))[used]
        signs = (1.0 * is_open[1] - is_open[0])[used]
        walls, held = np.diag(signs)[signs != 0], np.empty(0, np.intp)
        D, least = np.zeros(used.shape), np.inf
        while True:  # only the margins that prove to matter are held
            self.team.checkpoint()
            A = np.vstack([walls, self._gradients(held, used), np.zeros_like(total)])
            multipliers, distance = nnls(A.T, -total, maxiter=100 * len(A))
            D[used] = total + multipliers @ A
            error = 64 * EPSILON * (np.linalg.norm(total) + multipliers.sum())
            margins = np.where(self.binds, self.margins(D), 0).ravel()
            violated = (margins < -error).nonzero()[0]
            if not (len(violated) and distance < least):
                return self.along(D, error)
            worst = violated[margins[violated].argsort()[: 2 * len(total) + 16]]
            held, least = np.append(held[multipliers[len(walls) : -1] > 0], worst), distance

    def near(self, D: Floats) -> Separation | None:
        """Along the part of D that moves only the margins that it has already taken far."""
        is_far = self.may_gain & (self.margins(D) * self.lengths > FAR)
        used = self.is_open[0] & self.is_open[1]
        held, size = np.flatnonzero(self.binds & ~is_far), int(used.sum())
        if not (is_far.any() and size and len(held)):
            return None
        R = triangle(len(held), size, lambda run: self._gradients(held[run], used), self.team)
        _, basis = truncated_svd(R, np.zeros(size), self.team)
        part = np.zeros(D.shape)
        part[used] = D[used] - basis @ D[used] @ basis
        return self.along(part, 64 * EPSILON * float(abs(D).sum()))

    def _gradients(self, positions: Indices, used: Flags) -> Floats:
        """Of some of the flattened margins, in the `used` entries of D."""
        sides, outputs, rows = np.unravel_index(positions, self.binds.shape)
        own, columns = used.nonzero()
        shares = 1.0 * (own == outputs[:, None])
        if self.observed is not None:
            shares -= own == self.observed[rows, None]
        return (2 * sides - 1)[:, None] * shares * as_array(self.Z[:, rows]).T[:, columns]

    def with_fewest_columns(self, found: Separation) -> Separation:
        """Once classes are apart, any column can join in. The leading ones may do without."""
        for count in range(1, min(len(found.columns), MOST_NAMED)):
            is_tried = np.append(True, np.isin(self.columns, found.columns[:count]))
            fewer = self.by_least_squares(self.is_open & is_tried)
            if fewer is not None:
                return fewer
        return found


def _typical_size(values: Floats) -> float:
    """A median of those that are not 0."""
    sizes = abs(values[values != 0])
    return np.partition(sizes, middle := len(sizes) // 2)[middle] if len(sizes) else 1.0
