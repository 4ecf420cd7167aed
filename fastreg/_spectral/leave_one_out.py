"""Ridge's leave-one-out residuals in closed form: each residual over 1 - its row's leverage."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fastreg._spectral.spectrum import BLOCK_VALUES, Spectrum
from fastreg._threads import split
from fastreg._types import Floats, Indices

Result = TypeVar("Result")

# Below this, 1 - leverage has lost too many digits to be had by subtraction.
NEARLY_FITTED = 1e-5
# Below this, it is rounding error: least squares passes through the row.
FITTED = 1e-20


class LeaveOneOut:
    """Both parts of the ratio are split into what least squares leaves and what lambda adds.

    The first part is exactly 0 for an interpolated row, so the ratio stays right as lambda -> 0.
    """

    def __init__(self, spectrum: Spectrum, lambdas: Floats) -> None:
        self.spectrum, self.sample = spectrum, spectrum.sample
        e = spectrum.eigenvalues
        lambdas = np.maximum(lambdas, 1e-25 * e.min(initial=np.inf if len(e) else 1))[:, None]
        self.unfitted = lambdas / (e + lambdas)
        self.projections = np.hstack([spectrum.projections, spectrum.free_projections])
        self.has_intercept = self.sample.problem.options.intercept
        n, rank = len(self.sample.weights), self.projections.shape[1]
        self.interpolates = rank + self.has_intercept >= np.count_nonzero(self.sample.weights)
        width = max(rank, len(lambdas) * len(self.projections))
        self.runs = split(n, 1 + n // max(BLOCK_VALUES // width, 32))
        self.work = n * rank * width

    def map(self, task: Callable[[Indices, Floats], Result]) -> list[Result]:
        """Calls `task(rows, residuals)` on runs of weighted rows: (rows, lambdas, responses)."""

        def run_task(run: slice) -> Result:
            counted = self.sample.weights[run].nonzero()[0]
            return task(counted + run.start, self._residuals(run, counted))

        runs = [run for run in self.runs if self.sample.weights[run].any()]
        return self.spectrum.team.map(run_task, runs, self.work)

    def _least_squares(self, run: slice) -> tuple[Floats, Floats]:
        """The rows of an orthonormal basis of all fits, and the least-squares residuals."""
        left = self.spectrum.left_vectors(run)
        residuals = self.sample.target[:, run].T - left @ self.projections.T
        if self.has_intercept:
            left = np.column_stack([left, self.sample.root_weights[run]])
        return left, residuals

    def _residuals(self, run: slice, counted: Indices) -> Floats:
        left, residuals = self._least_squares(run)
        if len(counted) < len(left):
            left, residuals = left[counted], residuals[counted]
        rank = self.unfitted.shape[1]
        squares = left**2
        slack, added = 1 - squares.sum(axis=1), squares[:, :rank] @ self.unfitted.T
        if self.interpolates:
            slack[:] = residuals[:] = 0
        elif (delicate := slack + added.min(axis=1) < NEARLY_FITTED).any():
            rows = counted[delicate] + run.start
            slack[delicate], residuals[delicate] = self._without_cancelling(rows, left[delicate])
        loadings = self.unfitted[:, None] * self.projections[:, :rank]
        shrunk = left[:, :rank] @ loadings.reshape(loadings.shape[0] * loadings.shape[1], rank).T
        total = shrunk.reshape(len(left), *loadings.shape[:2])
        total += residuals[:, None]
        total /= ((slack[:, None] + added) * self.sample.root_weights[run][counted, None])[
            ..., None
        ]
        return total

    def _without_cancelling(self, rows: Indices, left: Floats) -> tuple[Floats, Floats]:
        """1 - leverage and the residual of least squares, from the hat matrix's other entries."""
        squares, products = np.zeros(len(rows)), np.zeros((len(rows), len(self.projections)))
        for run in self.runs:
            others, residuals = self._least_squares(run)
            hat = left @ others.T
            hat[rows[:, None] == np.arange(run.start, run.stop)] = 0
            squares += np.vecdot(hat, hat)
            products -= hat @ residuals
        leverage = np.where(squares > FITTED, np.vecdot(left, left), np.inf)
        return squares / leverage, products / leverage[:, None]
