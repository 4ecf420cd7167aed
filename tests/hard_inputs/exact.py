"""The optimum in long double, by an active-set method that shares no code with fastreg."""

import numpy as np
from numpy.testing import assert_allclose

LONG = np.longdouble


class Exact:
    """The objective for unit-norm columns Z, whose coefficients are the caller's times `spread`."""

    def __init__(
        self, X, y, *, l1_ratio=1.0, standardize=True, intercept=True, sample_weight=1,
        offset=0, penalty_factor=1, bounds=(-np.inf, np.inf),
    ):  # fmt: skip
        X, y = np.asarray(X, LONG), np.asarray(y, LONG) - offset
        weights = np.ones(len(y), LONG) * sample_weight
        both, weights = np.column_stack([X, y])[weights > 0], weights[weights > 0] / weights.sum()
        origin = both[weights.argmax()] * intercept  # makes a constant column exactly 0
        means = weights @ (both - origin) * intercept
        both = (both - origin - means) * np.sqrt(weights)[:, None]
        self.means, self.y = origin + means, both[:, -1]
        spread = np.sqrt(np.sum(both[:, :-1] ** 2, axis=0))
        usable = (spread > 0) & np.isfinite(penalty_factor)
        self.spread = np.where(spread > 0, spread, 1)
        self.Z = both[:, :-1] / self.spread
        units = 1 if standardize else 1 / self.spread
        factors = np.where(usable, penalty_factor, 1)
        self.l1, self.l2 = l1_ratio * factors * units, (1 - l1_ratio) * factors * units**2
        self.lower, self.upper = (np.where(usable, bound, 0) * self.spread for bound in bounds)

    def solve(self, lam, start):
        """Returns only where the optimality conditions hold, so `start` merely saves time."""
        b = np.clip(start * self.spread, self.lower, self.upper)
        free, signs = (b != 0) & (self.lower < b) & (b < self.upper), np.sign(b)
        l1, l2 = lam * self.l1, lam * self.l2
        for _ in range(1000):
            Z = self.Z[:, free]
            hessian, target = (Z.T @ Z + np.diag(l2[free])).astype(float), b.copy()
            for _ in range(4):  # iterative refinement
                slope = self._pull(target) - l2 * target - l1 * signs
                target[free] += np.linalg.solve(hessian, slope[free].astype(float))
            low = np.where(signs > 0, 0, self.lower)
            high = np.where(signs < 0, 0, self.upper)
            stop = np.where(free, np.clip(target, low, high), target)
            if len(blocked := np.flatnonzero(stop != target)):
                shares = (stop - b)[blocked] / (target - b)[blocked]
                j = blocked[shares.argmin()]
                b += shares.min() * (target - b)
                b[j], free[j] = stop[j], False
                continue
            b = target
            slope = self._pull(b) - l2 * b
            up = (slope - np.where(b < 0, -l1, l1)) * (b < self.upper)
            down = (-slope - np.where(b > 0, -l1, l1)) * (b > self.lower)
            gains = np.maximum(up, down) * ~free
            j = gains.argmax()
            if gains[j] <= 1e-15 * np.sqrt(self.y @ self.y):
                return b / self.spread
            free[j], signs[j] = True, np.sign(b[j]) or np.sign(slope[j])
        raise AssertionError("the oracle did not converge")

    def _pull(self, b):
        return (self.y - self.Z @ b) @ self.Z

    def objective(self, lam, coef):
        b = coef * self.spread
        penalty = np.sum(self.l1 * abs(b) + self.l2 * b * b / 2)
        return np.sum((self.y - self.Z @ b) ** 2) / 2 + lam * penalty

    def lambda_max(self):
        """Where the first penalized column enters, in a direction that its bounds allow."""
        b = self.solve(LONG("1e400"), np.zeros(len(self.spread))) * self.spread
        pull, penalized = self._pull(b), self.l1 > 0
        allowed = np.maximum(pull * (self.upper > 0), -pull * (self.lower < 0))
        return float(np.max(allowed[penalized] / self.l1[penalized], initial=0))


def assert_optimal(X, y, path, *, accuracy=1e-3, every=1, **options):
    """The path is certified, and has the optimum's objective, coefficients and intercepts."""
    exact = Exact(X, y, **options)
    assert path.converged.all()
    size = np.sqrt(exact.y @ exact.y)
    for i in range(len(path) - 1, -1, -every):
        lam, coef = path.lambdas[i], path.coefs[i]
        best = exact.solve(lam, coef)
        excess = exact.objective(lam, coef) - exact.objective(lam, best)
        assert excess <= path.gaps[i] * exact.objective(lam, coef) + 1e-13 * size**2
        assert_allclose(coef * exact.spread, best * exact.spread, rtol=0, atol=accuracy * size)
        terms = np.append(-coef, 1) * exact.means
        assert abs(path.intercepts[i] - terms.sum()) <= 1e-12 * (abs(terms).sum() + size)


def assert_right_path(X, y, path, *, accuracy=1e-3, every=11, **options):
    """An automatic grid starts in the right place, and its models are optimal."""
    assert_allclose(path.lambdas[0], Exact(X, y, **options).lambda_max() or 1, rtol=1e-8)
    assert_optimal(X, y, path, accuracy=accuracy, every=every, **options)
