"""Penalties as priors: the lambda of a prior, and the Gaussian posterior whose mean is ridge."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastreg._checks import flag, memory_for, number
from fastreg._design.moments import Moments
from fastreg._methods.ridge import decompose, refuse_if_too_large_to_factor
from fastreg._problem.problem import read_problem
from fastreg._solver.sample import summarize
from fastreg._spectral.evidence import Evidence
from fastreg._spectral.spectrum import BLOCK_VALUES, Spectrum
from fastreg._threads import Team, split
from fastreg._types import Floats
from fastreg.results.model import Model

__all__ = ["Posterior", "gaussian_lambda", "laplace_lambda", "posterior"]

# A smaller share of a vector's squared length outside the data's directions is rounding error.
UNSEEN = 1e-13


def gaussian_lambda(noise_var: float, prior_var: float, n: float) -> float:
    """The lambda at which ridge on n rows is the posterior mean for a prior N(0, prior_var)."""
    return _lambda(noise_var, number("prior_var", prior_var, strict=True), n)


def laplace_lambda(noise_var: float, scale: float, n: float) -> float:
    """The lambda at which the lasso on n rows is the posterior mode for a Laplace prior."""
    return _lambda(noise_var, number("scale", scale, strict=True), n)


def _lambda(noise_var: float, width: float, n: float) -> float:
    return number("noise_var", noise_var) / (number("n", n, strict=True) * width)


@dataclass(eq=False, repr=False, kw_only=True)
class Posterior:
    """A Gaussian over the coefficients, in the units of the caller's columns.

    `model` is the ridge fit at `lam`. `log_evidence` is the log density of y with the coefficients
    integrated out: with an intercept, that of its n - 1 orthonormal contrasts.
    """

    model: Model
    noise_var: float
    prior_var: float
    log_evidence: float
    _whitening: Moments  # its `inverse_spread` is each coefficient's prior standard deviation
    _directions: Floats  # orthonormal rows: what the data see of the whitened coefficients
    _remaining: Floats  # the share of the prior's variance that is left in each direction
    _level_var: float  # of the fit at the columns' means

    @property
    def mean(self) -> Floats:
        """Each coefficient's mean."""
        return self.model.coef

    @property
    def intercept(self) -> float:
        """The intercept's mean."""
        return self.model.intercept

    @property
    def lam(self) -> float:
        """The lambda at which ridge gives `mean`."""
        return self.model.lam

    @cached_property
    def sd(self) -> Floats:
        """Each coefficient's standard deviation."""
        return self._whitening.inverse_spread * np.sqrt(self._variances(self._directions.T, 1.0))

    @cached_property
    def covariance(self) -> Floats:
        """The p x p matrix, which is built only on request."""
        V, prior_sd = self._directions, self._whitening.inverse_spread
        unseen = _unseen(V.T, 1.0)
        with memory_for(f"the covariance of {len(prior_sd)} coefficients; `sd` needs less"):
            covariance = (V.T * self._remaining) @ V
            if unseen.any():
                partly_seen = V * (unseen > 0)
                covariance -= partly_seen.T @ partly_seen
                covariance.flat[:: len(prior_sd) + 1] += unseen > 0
        covariance *= prior_sd
        covariance *= prior_sd[:, None]
        return covariance

    def predict(self, X: Any, return_sd: bool = True, *, offset: Any = None) -> Any:
        """The mean and the standard deviation of a new response at each row, or the mean alone.

        The standard deviation counts the noise, the coefficients and the intercept.
        """
        if not flag("return_sd", return_sd):
            return self.model.predict(X, offset=offset)
        p = self.model.n_features  # a coefficient of 0 is still uncertain
        data, columns = self.model._read(X, offset, np.arange(p))
        means = self.model._apply(data, columns[self.model.columns], self.intercept)
        design, n = data.design, len(means)
        coordinates, squares = np.zeros((n, len(self._directions))), np.zeros(n)
        with Team(1) as team:
            for run in split(p, 1 + n * p // (8 * BLOCK_VALUES)):
                Z = design.gather_dense(columns[run], self._whitening, np.ones(n), team).T
                coordinates += Z @ self._directions[:, run].T
                squares += np.einsum("ij,ij->i", Z, Z)
        variances = self.noise_var + self._level_var + self._variances(coordinates, squares)
        return means, np.sqrt(variances)

    def _variances(self, coordinates: Floats, squares: Floats | float) -> Floats:
        """Along whitened vectors, from their squared lengths and their parts in the directions."""
        seen = np.einsum("ij,ij,j->i", coordinates, coordinates, self._remaining)
        return seen + _unseen(coordinates, squares)

    def __repr__(self) -> str:
        return (
            f"Posterior with noise_var {self.noise_var:.4g}, prior_var {self.prior_var:.4g} and "
            f"log_evidence {self.log_evidence:.6g}. Its mean:\n{self.model}"
        )


def _unseen(coordinates: Floats, squares: Floats | float) -> Floats:
    rest = squares - np.einsum("ij,ij->i", coordinates, coordinates)
    return np.where(rest <= UNSEEN * squares, 0, rest)


def posterior(
    X: Any, y: Any, noise_var: float | None = None, prior_var: float | None = None, *,
    standardize: bool = True, intercept: bool = True, sample_weight: Any = None,
    offset: Any = None, penalty_factor: Any = None, n_threads: int | None = None,
) -> Posterior:  # fmt: skip
    """The posterior for Gaussian noise and scaled coefficients from N(0, prior_var / factor).

    A variance left as None is chosen to maximize the evidence. The intercept has a flat prior,
    and a weight counts as that many copies of its row.
    """
    noise_var = None if noise_var is None else number("noise_var", noise_var, strict=True)
    prior_var = None if prior_var is None else number("prior_var", prior_var, strict=True)
    problem = read_problem(X, y, dict(
        standardize=standardize, intercept=intercept, sample_weight=sample_weight, offset=offset,
        penalty_factor=penalty_factor, n_threads=n_threads,
    ))  # fmt: skip
    if len(problem.Y) > 1:
        raise ValueError(f"posterior needs one response, but y has {len(problem.Y)} columns")
    if problem.factors is not None and not problem.factors.all():
        raise ValueError("a prior's variance is prior_var / penalty_factor, so no factor may be 0")
    refuse_if_too_large_to_factor(problem, "posterior", "Use ridge for the mean alone")
    n, p = problem.design.shape
    count = n if sample_weight is None else np.asarray(sample_weight, float).mean() * n
    with Team(problem.options.n_threads) as team:
        spectrum = decompose(summarize(problem, problem.weights, p < problem.n_rows, team), team)
        evidence = Evidence(spectrum, float(count))
        return _assemble(spectrum, evidence, *evidence.maximize(noise_var, prior_var))


def _assemble(
    spectrum: Spectrum, evidence: Evidence, noise_var: float, prior_var: float
) -> Posterior:
    problem, moments = spectrum.sample.problem, spectrum.sample.moments
    lam, p = noise_var / (evidence.count * prior_var), len(moments.spread)
    trace = spectrum.ridge(np.array([lam]))
    values = trace.values[0, 0]
    model = Model(
        columns=trace.columns[values != 0], values=values[values != 0], n_features=p,
        feature_names=problem.names, l1_ratio=0.0, intercept=float(trace.intercepts[0, 0]),
        has_offset=problem.offset is not None, has_numbered_columns=problem.has_numbered_columns,
        lam=lam, gap=0.0, converged=True,
    )  # fmt: skip
    units = moments.inverse_spread if problem.options.standardize else np.ones(p)
    prior_sd = units * np.sqrt(prior_var / (1 if problem.factors is None else problem.factors))
    return Posterior(
        model=model,
        noise_var=noise_var,
        prior_var=prior_var,
        log_evidence=float(evidence.log_density(np.array(lam), np.array(noise_var))),
        _whitening=replace(moments, inverse_spread=prior_sd, gram=None),
        _directions=spectrum.right_vectors(),
        _remaining=lam / (spectrum.eigenvalues + lam),
        _level_var=problem.options.intercept * noise_var / evidence.count,
    )
