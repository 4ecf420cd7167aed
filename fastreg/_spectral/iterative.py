"""Ridge on a sparse X that is too large to factor: conjugate gradients for all lambdas at once."""

from collections.abc import Callable

import numpy as np

from fastreg._checks import memory_for
from fastreg._solver.sample import Sample
from fastreg._solver.schedule import ridge_tolerance
from fastreg._solver.trace import Trace
from fastreg._spectral.dual import DualSpectrum
from fastreg._threads import Team
from fastreg._types import EPSILON, Flags, Floats, Indices

Operator = Callable[[Floats], Floats]

# Below this share of the mean eigenvalue, a lambda is solved for by columns even if X is wide.
SMALLEST_DUAL = 1e-7


def largest_eigenvalue(apply: Operator, size: int) -> float:
    """Of a symmetric operator, by Lanczos iteration."""
    if size <= 20:
        return float(np.linalg.eigvalsh([apply(v) for v in np.eye(size)]).max()) if size else 0.0
    from scipy.sparse.linalg import LinearOperator, eigsh  # slow to import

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
        size = self.A.data @ self.A.data
        self._mean_eigenvalue = size / max(min(self.A.shape), 1)
        self._pull_noise = (16 * EPSILON) ** 2 * size  # in |A' residual|**2, for a y of norm 1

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

    def _is_dual(self, lambdas: Floats) -> Flags:
        """Near lambda 0, the duals grow without bound if y cannot be interpolated."""
        return (lambdas > SMALLEST_DUAL * self._mean_eigenvalue) & self.is_wide

    def noise(self, lambdas: Floats) -> Floats:
        """At most what a gap forgives each slope, for a y of norm 1. The duals' forgives none."""
        return np.where(self._is_dual(lambdas), EPSILON, np.inf)

    def _solve(self, y: Floats, lambdas: Floats, is_dual: bool) -> Floats:
        """The duals, or else u, at each lambda."""
        options, squares = self.sample.problem.options, y @ y
        accuracy = ridge_tolerance(options.tol)
        if is_dual:
            floor = 16 * EPSILON**2 * squares
            return shifted_cg(
                self._kernel, y, lambdas,
                lambda explained: np.maximum(accuracy * lambdas * explained, floor),
                options.max_iter,
            )  # fmt: skip
        noise = self._pull_noise * squares
        return shifted_cg(
            self._gram, self._back(y), lambdas,
            lambda explained: np.maximum(accuracy * lambdas * (squares - explained), noise),
            options.max_iter,
        )  # fmt: skip

    def _certify(
        self, y: Floats, lambdas: Floats, solved: Floats, is_dual: bool
    ) -> tuple[Floats, Floats, Floats]:
        """Returns u, the gap and the deviance at each lambda. The gap forgives rounding errors."""
        u = self._back(solved) if is_dual else solved
        residuals, squares = y - self._forward(u), y @ y
        deviances = np.vecdot(residuals, residuals)
        if is_dual:
            gaps = ((residuals - lambdas[:, None] * solved) ** 2).sum(axis=1)
        else:
            pulls = ((self._back(residuals) - lambdas[:, None] * u) ** 2).sum(axis=1)
            gaps = np.where(pulls <= 100 * self._pull_noise * squares, 0, pulls / lambdas)
        relative = np.minimum(gaps / (deviances + lambdas * np.einsum("ij,ij->i", u, u)), 1)
        return u, np.where(gaps > 0, relative, 0), deviances

    def ridge(self, lambdas: Floats) -> Trace:
        frame, moments = self.frame, self.sample.moments
        shape, columns, p = (
            (len(lambdas), len(moments.y_center)),
            frame.columns,
            len(moments.center),
        )
        with memory_for(f"{shape[0] * shape[1]} models of {len(columns)} coefficients"):
            values = np.empty((*shape, len(columns)))
        gaps, deviances = np.empty(shape), np.empty(shape)
        targets, free_loadings = frame.project(self.sample.target), frame.free_projections
        n_dual = np.count_nonzero(self._is_dual(lambdas))

        def solve(k: int, positions: Indices, is_dual: bool) -> None:
            solved = self._solve(targets[k], lambdas[positions], is_dual)

            def finish(run: slice) -> None:
                own, u = positions[run], np.zeros((run.stop - run.start, p))
                u[:, frame.penalized], gaps[own, k], deviances[own, k] = self._certify(
                    targets[k], lambdas[own], solved[run], is_dual
                )
                values[own, k] = frame.to_caller_units(u, free_loadings[k]).take(columns, axis=1)

            # A few lambdas at a time, as each takes vectors as long as X's long side.
            self.team.map(finish, frame.few_at_a_time(len(positions)))

        groups = zip(np.split(np.arange(shape[0]), [n_dual]), (True, False), strict=True)
        jobs = [(k, *group) for group in groups if len(group[0]) for k in range(shape[1])]
        self.team.map(lambda job: solve(*job), jobs)
        intercepts = moments.y_center - values @ moments.center[columns]
        return Trace(columns, values, intercepts, gaps.max(axis=1), deviances, moments.y_squares)
