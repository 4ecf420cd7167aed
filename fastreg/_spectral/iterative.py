"""Ridge on a sparse X that is too large to factor: conjugate gradients for all lambdas at once."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from fastreg._solver.sample import Sample
from fastreg._solver.schedule import ridge_tolerance
from fastreg._solver.trace import Trace
from fastreg._spectral.dual import DualSpectrum
from fastreg._threads import Team
from fastreg._types import EPSILON, Floats

Operator = Callable[[Floats], Floats]


def largest_eigenvalue(apply: Operator, size: int) -> float:
    """Of a symmetric operator, by Lanczos iteration."""
    if size <= 20:
        return float(np.linalg.eigvalsh([apply(v) for v in np.eye(size)]).max()) if size else 0.0
    start = np.random.default_rng(0).standard_normal(size)
    if not apply(start).any():
        return 0.0
    operator = LinearOperator((size, size), lambda v: apply(v.ravel()), dtype=float)
    return float(eigsh(operator, 1, which="LA", v0=start, tol=1e-6)[0][0])


def shifted_cg(
    apply: Operator, rhs: Floats, shifts: Floats, goals: Callable[[Floats], Floats], limit: int
) -> Floats:
    """Solves (H + shift) x = rhs for each of the decreasing `shifts`, with one product a step.

    The residuals of all the systems are multiples of one vector (Jegerlehner, 1996). System i
    ends when its squared residual is within `goals(rhs @ x)[i]`.
    """
    x, directions = np.zeros((len(shifts), len(rhs))), np.tile(rhs, (len(shifts), 1))
    residual, squares, explained = rhs.copy(), rhs @ rhs, np.zeros(len(shifts))
    ratio, old_ratio, old_step, old_turn = np.ones(len(shifts)), np.ones(len(shifts)), 1.0, 0.0
    first = 0  # the larger shifts converge sooner, and drop out
    for _ in range(limit):
        is_open = ratio**2 * squares > goals(explained)
        if not is_open[first:].any():
            break
        first += int(is_open[first:].argmax())
        open_ = slice(first, None)
        image = apply(directions[-1]) + shifts[-1] * directions[-1]
        step = float(squares / (directions[-1] @ image))
        residual -= step * image
        turn = float(residual @ residual / squares)
        now, before = ratio[open_].copy(), old_ratio[open_]
        growth = (before * old_step) / (
            step * old_turn * (before - now)
            + before * old_step * (1 + (shifts[open_] - shifts[-1]) * step)
        )
        x[open_] += (step * growth)[:, None] * directions[open_]
        explained[open_] += step * growth * now**2 * squares
        directions[open_] *= (turn * growth**2)[:, None]
        directions[open_] += (now * growth)[:, None] * residual
        old_ratio[open_], ratio[open_] = now, now * growth
        old_step, old_turn, squares = step, turn, turn * squares
    return x


class IterativeRidge:
    """Works on the short side of A, which is as in `Spectrum`."""

    def __init__(self, sample: Sample, team: Team) -> None:
        self.sample, self.team = sample, team
        self.frame = frame = DualSpectrum(sample, team)  # for its projection and units alone
        self.At = frame.design.gather(frame.penalized, frame.scaled, sample.root_weights, team)
        self.is_wide = self.At.shape[0] > self.At.shape[1]
        self.A = self.At.T.tocsr() if self.is_wide else self.At.T
        self.At = self.A.T if self.is_wide else self.At

    def _forward(self, u: Floats) -> Floats:
        self.team.checkpoint()
        return self.frame.project((self.A @ u.T).T)

    def _back(self, residuals: Floats) -> Floats:
        return (self.At @ self.frame.project(residuals).T).T

    def _gram(self, u: Floats) -> Floats:
        return self.At @ self._forward(u)

    def _kernel(self, duals: Floats) -> Floats:
        return self._forward(self._back(duals))

    def largest_eigenvalue(self) -> float:
        return largest_eigenvalue(self._kernel if self.is_wide else self._gram, min(self.A.shape))

    def _solve(self, y: Floats, lambdas: Floats, is_dual: bool) -> tuple[Floats, Floats, Floats]:
        """Returns u, the gap and the deviance at each lambda, all recomputed from the solution."""
        options, squares = self.sample.problem.options, y @ y
        accuracy, floor = ridge_tolerance(options.tol), 16 * EPSILON * squares
        if is_dual:
            duals = shifted_cg(
                self._kernel, y, lambdas,
                lambda explained: np.maximum(accuracy * lambdas * explained, EPSILON * floor),
                options.max_iter,
            )  # fmt: skip
            u = self._back(duals)
        else:
            rhs = self._back(y)
            noise = (16 * EPSILON) ** 2 * squares * (self.A.data @ self.A.data)
            u = shifted_cg(
                self._gram, rhs, lambdas,
                lambda explained: np.maximum(accuracy * lambdas * (squares - explained), noise),
                options.max_iter,
            )  # fmt: skip
        residuals = y - self._forward(u)
        deviances = np.vecdot(residuals, residuals)
        if is_dual:
            gaps = ((residuals - lambdas[:, None] * duals) ** 2).sum(axis=1)
        else:
            pulls = ((self._back(residuals) - lambdas[:, None] * u) ** 2).sum(axis=1)
            gaps = np.where(pulls <= 100 * noise, 0, pulls / lambdas)
        objectives = deviances + lambdas * np.vecdot(u, u)
        return u, np.where(gaps <= floor, 0, np.minimum(gaps / objectives, 1)), deviances

    def ridge(self, lambdas: Floats) -> Trace:
        frame, moments = self.frame, self.sample.moments
        shape = len(lambdas), len(moments.y_center)
        u, gaps, deviances = (
            np.zeros((*shape, len(moments.center))),
            np.empty(shape),
            np.empty(shape),
        )
        # At lambda 0 the dual system may have no solution.
        n_dual = np.count_nonzero(lambdas) if self.is_wide else 0
        targets = frame.project(self.sample.target)

        def solve(k: int) -> None:
            for run, is_dual in (slice(n_dual), True), (slice(n_dual, None), False):
                if len(lambdas[run]):
                    solved = self._solve(targets[k], lambdas[run], is_dual)
                    u[run, k, frame.penalized], gaps[run, k], deviances[run, k] = solved

        self.team.map(solve, range(shape[1]))
        free_loadings = np.tile(frame.free_projections, (shape[0], 1))
        values = frame.to_caller_units(u.reshape(-1, u.shape[2]), free_loadings).reshape(u.shape)
        intercepts = moments.y_center - values @ moments.center
        columns = np.arange(u.shape[2])
        return Trace(columns, values, intercepts, gaps.max(axis=1), deviances, moments.y_squares)
