"""Any family and penalty in 60-digit decimals, by a barrier method with no code of fastreg's.

See Boyd and Vandenberghe (2004), chapter 11. Each norm |x| becomes q - mu log(mu + q), with
q = sqrt(|x|**2 + mu**2), and each bound a logarithm. Then mu falls towards 0.
"""

from decimal import Context, Decimal, localcontext
from functools import wraps

import numpy as np

decimals = np.vectorize(lambda x: Decimal(float(x)), otypes=[object])
log = np.vectorize(Decimal.ln, otypes=[object])
exp = np.vectorize(Decimal.exp, otypes=[object])
ZERO, ONE = Decimal(0), Decimal(1)


def precisely(function):
    @wraps(function)
    def wrapped(*arguments, **options):
        with localcontext(Context(prec=60, traps=[])):
            return function(*arguments, **options)

    return wrapped


def solve(H, g):
    A = np.column_stack([H, g])
    for j in range(len(g)):
        A[j] = A[j] / A[j, j]
        others = np.arange(len(g)) != j
        A[others] -= np.outer(A[others, j], A[j])
    return A[:, -1]


class DecimalProblem:
    """B is (outputs, 1 + columns) in the caller's units, with the intercepts first."""

    @precisely
    def __init__(
        self, X, y, *, family="gaussian", l1_ratio=1.0, standardize=True, intercept=True,
        sample_weight=1, offset=0, penalty_factor=1, bounds=(-np.inf, np.inf), groups=None,
        multi_task=False,
    ):  # fmt: skip
        (n, p), self.family = X.shape, family
        Y = y[:, None] == np.unique(y) if family == "multinomial" else y.reshape(n, -1)
        self.Y, self.offset = decimals(Y), decimals(np.broadcast_to(offset, n))[:, None]
        self.weights = decimals(np.broadcast_to(sample_weight, n))
        self.weights /= self.weights.sum()
        self.X = decimals(np.column_stack([np.full(n, intercept), X]))
        centred = self.X[:, 1:] - self.weights @ self.X[:, 1:] * intercept
        self.spread = np.append(ONE, np.sqrt(self.weights @ centred**2))
        scales, K = self.spread[1:] if standardize else decimals(np.ones(p)), Y.shape[1]
        factors, labels = decimals(np.broadcast_to(penalty_factor, p)), np.arange(p)
        labels = labels if groups is None else groups
        ratio, sizes = Decimal(l1_ratio), np.sqrt(decimals(np.bincount(labels)[labels]))
        self.l1 = np.tile(np.append(ZERO, ratio * factors * scales * sizes), K)
        self.l2 = np.tile(np.append(ZERO, (1 - ratio) * factors * scales**2), K)
        keys = np.append(-1, labels) * K + np.arange(K)[:, None] * (not multi_task)
        self.blocks = [np.flatnonzero(keys == key) for key in np.unique(keys) if key >= 0]
        self.lower, self.upper = (
            np.tile(decimals(np.append(end, np.broadcast_to(bound, p))), K)
            for end, bound in zip((-np.inf, np.inf), bounds, strict=True)
        )
        entropy = np.vectorize(lambda x: x * x.ln() if x else ZERO, otypes=[object])
        self.constant = {
            "gaussian": lambda: self.Y**2 / 2,
            "binomial": lambda: entropy(self.Y) + entropy(1 - self.Y),
            "poisson": lambda: entropy(self.Y) - self.Y,
            "multinomial": lambda: entropy(self.Y),
        }[family]().sum(axis=1)

    def _loss(self, b):
        """Half the mean deviance, the means, and each row's Hessian."""
        eta = self.X @ b.reshape(self.Y.shape[1], -1).T + self.offset
        if self.family == "gaussian":
            cumulant, mean, variance = eta**2 / 2, eta, 0 * eta + 1
        elif self.family == "poisson":
            cumulant = mean = variance = exp(eta)
        elif self.family == "binomial":
            odds = exp(-abs(eta))
            cumulant, variance = np.maximum(eta, 0) + log(1 + odds), odds / (1 + odds) ** 2
            mean = np.where(eta > 0, ONE, odds) / (1 + odds)
        else:
            powers = exp(eta - (top := eta.max(axis=1, keepdims=True)))
            cumulant = top + log(totals := powers.sum(axis=1, keepdims=True))
            mean = variance = powers / totals
        hessians = variance[:, :, None] * np.eye(eta.shape[1], dtype=int)
        if self.family == "multinomial":
            hessians -= mean[:, :, None] * mean[:, None]
        losses = cumulant.sum(axis=1) - (self.Y * eta).sum(axis=1) + self.constant
        return self.weights @ losses, mean, hessians

    def _objective(self, lam, b):
        norms = sum(sum((self.l1[own] * b[own]) ** 2).sqrt() for own in self.blocks)
        return self._loss(b)[0] + lam * (norms + self.l2 @ b**2 / 2)

    @precisely
    def objective(self, model):
        B = np.column_stack([np.atleast_1d(model.intercept), np.atleast_2d(model.coef)])
        return self._objective(Decimal(model.lam), decimals(B).ravel())

    def _smoothed(self, lam, mu, b):
        """The barrier problem's value, and a function that gives its gradient and Hessian."""
        slacks = [(b - self.lower, 1), (self.upper - b, -1)]
        slacks = [(j, own[j], sign) for own, sign in slacks for j in np.flatnonzero(own < np.inf)]
        if any(slack <= 0 for _, slack, _ in slacks):
            return Decimal("Infinity"), None
        value, mean, hessians = self._loss(b)
        xs = [lam * self.l1[own] * b[own] for own in self.blocks]
        qs = [(x @ x + mu**2).sqrt() for x in xs]
        value += lam * self.l2 @ b**2 / 2 + sum(q - mu * (mu + q).ln() for q in qs)
        value -= mu * sum(slack.ln() for _, slack, _ in slacks)

        def derivatives():
            weighted, outputs = self.X.T * self.weights, range(mean.shape[1])
            g = (weighted @ (mean - self.Y)).T.ravel() + lam * self.l2 * b
            H = np.block(
                [[weighted * hessians[:, k, m] @ self.X for m in outputs] for k in outputs]
            )
            H += np.diag(lam * self.l2 + H.diagonal() * Decimal("1e-45") + Decimal("1e-200"))
            for own, x, q in zip(self.blocks, xs, qs, strict=True):
                t = lam * self.l1[own]
                g[own] += t * x / (mu + q)
                H[np.ix_(own, own)] += np.diag(t * t) / (mu + q)
                H[np.ix_(own, own)] -= np.outer(t * x, t * x) / (q * (mu + q) ** 2)
            for j, slack, sign in slacks:
                g[j] -= sign * mu / slack
                H[j, j] += mu / slack**2
            return g, H

        return value, derivatives

    @precisely
    def minimum(self, lam):
        """The objective at a feasible point that is within about 1e-16 of the least."""
        lam, spread = Decimal(lam), np.tile(self.spread, self.Y.shape[1])
        b = decimals(1 * (self.lower == 0) - 1 * (self.upper == 0)) / spread * Decimal("1e-20")
        mu = self._objective(lam, b)
        while mu > Decimal("1e-17") * self._objective(lam, b):
            mu /= 300
            value, derivatives = self._smoothed(lam, mu, b)
            for _ in range(500):
                g, H = derivatives()
                step, size = solve(H, g), ONE
                if g @ step < mu / 10:
                    break
                while not (tried := self._smoothed(lam, mu, b - size * step))[0] < value:
                    size /= 4
                    assert size > Decimal("1e-200"), "the oracle's line search failed"
                b, (value, derivatives) = b - size * step, tried
            else:
                raise AssertionError("the oracle did not converge")
        return self._objective(lam, b)
