"""Judge a path by its objective, against an optimum that a duality gap certifies here."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit, kl_div, log_softmax, logit, softmax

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
    """A loss of (y, linear predictor), and its dual as a function of (y, fitted mean).

    Arrays are (..., outputs, n). A perfect fit has a loss of 0, so losses can be compared by ratio.
    """

    loss: Callable[..., np.ndarray]
    dual: Callable[..., np.ndarray]
    link: Callable[..., np.ndarray]
    mean: Callable[..., np.ndarray]
    covariance: Callable[..., np.ndarray]


def diagonal(variances: np.ndarray) -> np.ndarray:
    """Return the (L, outputs, outputs, n) covariances of independent outputs."""
    return variances[:, None] * np.eye(variances.shape[1])[..., None]


def class_covariance(probabilities: np.ndarray) -> np.ndarray:
    """Return the covariances of indicators that exclude each other."""
    return diagonal(probabilities) - probabilities[:, None] * probabilities[:, :, None]


GAUSSIAN = Family(
    loss=lambda y, eta: (y - eta) ** 2 / 2,
    dual=lambda y, mu: (y - mu) * (y + mu) / 2,
    link=np.asarray,
    mean=np.asarray,
    covariance=lambda mu: diagonal(np.ones_like(mu)),
)
FAMILIES = {
    "gaussian": GAUSSIAN,
    "multi_task": GAUSSIAN,
    "binomial": Family(
        loss=lambda y, eta: np.logaddexp(0, eta) - y * eta,
        dual=lambda _, mu: entr(mu) + entr(1 - mu),
        link=logit,
        mean=expit,
        covariance=class_covariance,
    ),
    "poisson": Family(
        loss=lambda y, eta: kl_div(y, np.exp(eta)),
        dual=lambda y, mu: entr(mu) + mu - entr(y) - y,
        link=np.log,
        mean=np.exp,
        covariance=diagonal,
    ),
    "multinomial": Family(
        loss=lambda y, eta: -y * log_softmax(eta, axis=-2),
        dual=lambda _, mu: entr(mu),
        link=np.log,
        mean=partial(softmax, axis=-2),
        covariance=class_covariance,
    ),
}


def is_complete(problem: Problem, run: Run) -> bool:
    """Tell whether a path reached its last lambda."""
    return len(run.intercepts) == len(problem.lambdas) * len(problem.y)


def evaluate(problem: Problem, run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Return (L, outputs, n) predictors and L penalties, reading only the groups in use."""
    size, shape = problem.penalty.group_size, (len(problem.lambdas), len(problem.y), -1)
    used = (np.unique(run.coefs.indices // size)[:, None] * size + np.arange(size)).ravel()
    coefs = run.coefs[:, used].toarray()
    predictors = coefs @ problem.X[:, used].T + run.intercepts[:, None]
    return predictors.reshape(shape), problem.penalty(coefs.reshape(shape))


def average(losses: np.ndarray) -> np.ndarray:
    """Add over the outputs, and average over the rows."""
    return losses.sum(axis=-2).mean(axis=-1)


def null_objective(problem: Problem) -> float:
    """Return the objective of the intercept alone."""
    family, y = FAMILIES[problem.family], problem.y
    return float(average(family.loss(y, family.link(y.mean(axis=1, keepdims=True)))))


def objectives(problem: Problem, run: Run) -> np.ndarray:
    """Return the objective at each lambda: infinite throughout if the path was cut short."""
    if not is_complete(problem, run):
        return np.full_like(problem.lambdas, np.inf)
    predictors, penalties = evaluate(problem, run)
    losses = FAMILIES[problem.family].loss(problem.y, predictors)
    return average(losses) + problem.lambdas * penalties


def lower_bounds(problem: Problem, run: Run) -> np.ndarray:
    """Return dual objectives, which no solution can beat, from the path's residuals."""
    family, y, n = FAMILIES[problem.family], problem.y, problem.X.shape[0]
    means = family.mean(evaluate(problem, run)[0])
    residuals, covariances = y - means, family.covariance(means)
    # Intercepts demand zero sums. A Newton step gets there, and leaves probabilities valid.
    inverses = np.linalg.pinv(covariances.sum(axis=-1), 1e-10)  # singular for classes
    residuals -= np.einsum("lijn,ljk,lk->lin", covariances, inverses, residuals.sum(axis=-1))
    gradients = (residuals.reshape(-1, n) @ problem.X).reshape(len(means), len(y), -1)
    excess = np.array([problem.penalty.dual_norm(g) for g in gradients]) / n / problem.lambdas
    residuals /= np.maximum(1, excess)[:, None, None]
    return average(family.dual(y, y - residuals))


def certified_optimum(problem: Problem) -> np.ndarray:
    """Return lower bounds within CERTIFIED_GAP of the optimum, from the cache if it has them."""
    null = null_objective(problem)
    # Rounded, because the last bits depend on the BLAS.
    moments = (problem.y[0] ** 2 @ problem.X)[:9]
    traits = np.float32([null, *problem.X.shape, *problem.lambdas, *moments])
    cache = peers.HOME / "optima" / f"{problem.name}-{hashlib.sha1(traits).hexdigest()[:12]}.npy"
    if cache.exists():
        return np.load(cache)
    for name, tol in TIGHT_RUNS:
        if name in peers.PEERS and not (
            peers.is_installed(name) and peers.PEERS[name].solves(problem)
        ):
            continue
        with suppress(ContestantError), Contestant(name, problem) as contestant:
            run = contestant.run(tol, threads=1, limit=TIGHT_TIME_LIMIT)
            if run is None or not is_complete(problem, run):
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
