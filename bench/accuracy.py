"""Judge a path by its objective, against an optimum that a duality gap certifies here."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import entr, expit, logit

from bench import peers
from bench.timing import Contestant, ContestantError, Run
from bench.workloads import Problem

# Both are relative to the null model's objective.
ACCURACY = 1e-6
CERTIFIED_GAP = 1e-8

# Where a near-optimal path may come from. None is trusted: the gap decides.
TIGHT_RUNS = [("fastreg", 1e-9), ("glmnet", 1e-21), ("adelie", 1e-21)]
TIGHT_TIME_LIMIT = 900


class Family(NamedTuple):
    """A loss of (y, linear predictor), and its dual as a function of (y, fitted mean)."""

    loss: Callable[..., np.ndarray]
    dual: Callable[..., np.ndarray]
    link: Callable[..., np.ndarray]
    mean: Callable[..., np.ndarray]
    variance: Callable[..., np.ndarray]


FAMILIES = {
    "gaussian": Family(
        loss=lambda y, eta: (y - eta) ** 2 / 2,
        dual=lambda y, mu: (y - mu) * (y + mu) / 2,
        link=np.asarray,
        mean=np.asarray,
        variance=np.ones_like,
    ),
    "binomial": Family(
        loss=lambda y, eta: np.logaddexp(0, eta) - y * eta,
        dual=lambda _, mu: entr(mu) + entr(1 - mu),
        link=logit,
        mean=expit,
        variance=lambda mu: mu * (1 - mu),
    ),
}


def linear_predictors(problem: Problem, run: Run) -> np.ndarray:
    """Return (L, n) predictors, reading only the columns that the path uses."""
    used = np.unique(run.coefs.indices)
    coefs, columns = run.coefs[:, used].toarray(), problem.X[:, used]
    return coefs @ columns.T + run.intercepts[:, None]


def null_objective(problem: Problem) -> float:
    """Return the objective of the intercept alone."""
    family = FAMILIES[problem.family]
    return family.loss(problem.y, family.link(problem.y.mean())).mean()


def objectives(problem: Problem, run: Run) -> np.ndarray:
    """Return the objective at each lambda: infinite throughout if the path was cut short."""
    if len(run.intercepts) != len(problem.lambdas):
        return np.full_like(problem.lambdas, np.inf)
    losses = FAMILIES[problem.family].loss(problem.y, linear_predictors(problem, run))
    return losses.mean(axis=1) + problem.lambdas * sparse.linalg.norm(run.coefs, 1, axis=1)


def lower_bounds(problem: Problem, run: Run) -> np.ndarray:
    """Return dual objectives, which no solution can beat, from the path's residuals."""
    family, y = FAMILIES[problem.family], problem.y
    means = family.mean(linear_predictors(problem, run))
    residuals, variances = y - means, family.variance(means)
    # The intercept demands a zero sum. Shifting by variance keeps probabilities inside [0, 1].
    residuals -= variances * (residuals.sum(axis=1) / variances.sum(axis=1))[:, None]
    correlations = np.abs(residuals @ problem.X).max(axis=1) / len(y)
    residuals /= np.maximum(1, correlations / problem.lambdas)[:, None]
    return family.dual(y, y - residuals).mean(axis=1)


def certified_optimum(problem: Problem) -> np.ndarray:
    """Return lower bounds within CERTIFIED_GAP of the optimum, from the cache if it has them."""
    null = null_objective(problem)
    # Rounded, because the last bits depend on the BLAS.
    traits = np.float32([null, *problem.X.shape, *problem.lambdas, *(problem.y**2 @ problem.X)[:9]])
    cache = peers.HOME / "optima" / f"{problem.name}-{hashlib.sha1(traits).hexdigest()[:12]}.npy"
    if cache.exists():
        return np.load(cache)
    for name, tol in TIGHT_RUNS:
        if name in peers.PEERS and not peers.is_installed(name):
            continue
        with suppress(ContestantError), Contestant(name, problem) as contestant:
            run = contestant.run(tol, threads=1, limit=TIGHT_TIME_LIMIT)
            if run is None or len(run.intercepts) != len(problem.lambdas):
                continue
            bounds = lower_bounds(problem, run)
            gap = np.max(objectives(problem, run) - bounds) / null
            print(f"{problem.name}: a tight run of {name} has a duality gap of {gap:.0e}")
            if gap <= CERTIFIED_GAP:
                cache.parent.mkdir(parents=True, exist_ok=True)
                np.save(cache, bounds)
                return bounds
    raise ContestantError(f"no run could certify the optimum of {problem.name}")


def error(problem: Problem, run: Run, optimum: np.ndarray) -> float:
    """Return the path's worst excess over the optimum, relative to the null model's objective."""
    return float(np.max(objectives(problem, run) - optimum) / null_objective(problem))
