"""The fitting calls."""

from typing import Any

import numpy as np

from fastreg._checks import integer, number
from fastreg._fit import fit_model, fit_path, fit_until_worse
from fastreg._methods.base import Method
from fastreg._methods.descent import gradient_descent
from fastreg._methods.elastic_net import elastic_net
from fastreg._methods.ridge import ridge_method
from fastreg._problem.problem import Problem, read_problem, refuse_options
from fastreg._selection.early_stopping import split_off
from fastreg.results.model import Model
from fastreg.results.path import Path

GRID_OPTIONS = ("lambdas", "n_lambdas", "lambda_min_ratio")


def enet_path(X: Any, y: Any, *, l1_ratio: Any = 0.5, **options: Any) -> Path:
    """The elastic net at many lambdas, each certified by a duality gap.

    X is an array, a SciPy sparse matrix, a table, a memory map or a Dask collection, and y has one
    column or several. The objective is the weighted mean loss plus, for each scaled coefficient b,
    `lambda * penalty_factor * (l1_ratio * |b| + (1 - l1_ratio) * b**2 / 2)`. With a list for
    `l1_ratio`, each is tried on the same folds of `cv`, and the winner's path is returned.

    The model:

    - `family="gaussian"`: or "binomial", "poisson" or "multinomial".
    - `standardize=True`: penalize as if each column had unit variance. Coefficients are reported
      in the caller's units either way.
    - `intercept=True`: fit an unpenalized intercept.
    - `sample_weight`: a weight for each row.
    - `offset`: a fixed term in each row's linear predictor. `predict` then needs one too.
    - `penalty_factor`: one for each column, or a dict by name. 0 leaves a column unpenalized, and
      inf leaves it out.
    - `bounds`: (lower, upper), which contain 0. Each is a number, one for each column, or a dict.
    - `groups`: a label for each column, in order or by name. A group's L1 term is its norm times
      the root of its size.
    - `multi_task=False`: select each column for all responses or classes at once.
    - `relax=False`: blend each model with the unpenalized refit on its columns. A number is the
      refit's share; True lets `cv` choose it, and is 1 without `cv`.

    The lambdas:

    - `lambdas`: values of at least 0, in the order that the path is to have.
    - `n_lambdas=100`: the length of the automatic, geometric grid.
    - `lambda_min_ratio`: its last lambda over its first; by default 1e-4 if n > p, else 1e-2.
    - `extend_grid=True`: let `cv` lengthen that grid while the score is still falling.
    - `max_features`: end the path before the first model with more columns than this.

    Cross-validation:

    - `cv`: a number of folds, a label for each row (-1 is never held out), a list of
      (train, test), a scikit-learn splitter, or "loo".
    - `cv_groups`: a label for each row, for a splitter that takes groups.
    - `metric="deviance"`: or "mse", "mae", "auc", "misclassification", or a function of
      (y, predicted) for which lower is better.
    - `cv_predictions=False`: keep the out-of-fold predictions.
    - `seed=0`: shuffles the folds.

    The solver:

    - `tol=1e-6`: the largest duality gap to accept, relative to the objective.
    - `max_iter=100_000`: the limit at each lambda. Reaching it issues a `ConvergenceWarning`.
    - `solver="auto"`: or "cd", "ista" or "fista".
    - `warm_start`: a `Model` or `Path` to start from.
    - `n_threads`: the limit on threads, BLAS included; by default the usable cores, within a
      CPU quota and `OMP_NUM_THREADS`.
    - `progress="auto"`: True or False, or by default a bar on a terminal once a fit proves slow.
    - `on_warning`: a function that receives each `ConvergenceWarning` and `GridWarning`, which is
      then not issued.
    """
    listed = l1_ratio if np.ndim(l1_ratio) else [l1_ratio]
    ratios = [number("l1_ratio", ratio, 0, 1) for ratio in listed]
    if len(ratios) != 1 and (options.get("cv") is None or not ratios):
        raise ValueError("l1_ratio must be one number, or a list of some for cv to choose from")
    problem = read_problem(X, y, options)
    return fit_path(problem, *(_method(problem, ratio) for ratio in ratios))


def lasso_path(X: Any, y: Any, **options: Any) -> Path:
    """The lasso at many lambdas: `enet_path` with an `l1_ratio` of 1."""
    problem = read_problem(X, y, options)
    return fit_path(problem, _method(problem, 1.0))


def ridge_path(X: Any, y: Any, **options: Any) -> Path:
    """Ridge at many lambdas, from one decomposition. The automatic lambdas span its spectrum.

    Lambda 0 is least squares, or the fit of least norm if there are several. `cv="loo"` is in
    closed form: it refits the intercept, and keeps the full data's scales and total penalty.
    The options are those of `enet_path`.
    """
    problem = read_problem(X, y, options)
    return fit_path(problem, _method(problem, 0.0))


def enet(
    X: Any, y: Any, lam: float | None = None, *, l1_ratio: float = 0.5,
    max_norm: float | None = None, **options: Any,
) -> Model:  # fmt: skip
    """The elastic net at `lam`, or the best fit whose penalty over lambda is at most `max_norm`.

    With `max_norm`, the model's `lam` is the matching lambda, and 0 if the bound is slack.
    The options are those of `enet_path`, without `cv` and the choice of lambdas.
    """
    l1_ratio = number("l1_ratio", l1_ratio, 0, 1)
    if (lam is None) == (max_norm is None):
        raise TypeError("give either lam or max_norm")
    refuse_options("a single fit, unlike a path,", options, "cv", *GRID_OPTIONS)
    if max_norm is None:
        options["lambdas"] = np.array([number("lam", lam)])
    else:
        max_norm = number("max_norm", max_norm, strict=l1_ratio == 0)
        refuse_options("max_norm", options, "relax", "max_features")
    problem = read_problem(X, y, options)
    if max_norm is not None and problem.n_fits > 1:
        raise ValueError("max_norm needs one response, as each would have a lambda of its own")
    return fit_model(problem, _method(problem, l1_ratio, only_a_model=max_norm is None), max_norm)


def lasso(X: Any, y: Any, lam: float | None = None, **options: Any) -> Model:
    """The lasso at `lam`, or with `max_norm`, under a bound on the scaled coefficients' L1 norm.

    The options are those of `enet`.
    """
    refuse_options("lasso, unlike enet,", options, "l1_ratio")
    return enet(X, y, lam, l1_ratio=1.0, **options)


def ridge(
    X: Any, y: Any, lam: float | None = None, *, max_norm: float | None = None, **options: Any
) -> Model:
    """Ridge at `lam`, or with `max_norm`, under a bound on the scaled coefficients' L2 norm.

    The options are those of `enet`.
    """
    if max_norm is not None:
        max_norm = number("max_norm", max_norm, high=1e154, strict=True) ** 2 / 2
    refuse_options("ridge, unlike enet,", options, "l1_ratio")
    return enet(X, y, lam, l1_ratio=0.0, max_norm=max_norm, **options)


def gd_path(
    X: Any, y: Any, step: float | None = None, n_steps: int = 1000, validation: Any = None,
    patience: int | None = None, **options: Any,
) -> Path:  # fmt: skip
    """Gradient descent from 0 on the unpenalized loss, recorded at about 100 log-spaced steps.

    `step=None` is 1 over the largest curvature. `validation` is `(X_val, y_val)`, or the fraction
    of rows to hold out; `path.best()` is then the early-stopped model. With `patience`, the
    descent ends at the first record that comes that many steps after the best one.
    The options are those of `enet_path`, without `groups`, `relax`, `solver`, `warm_start`,
    `max_features` and the choice of lambdas.
    """
    unused = "warm_start", "max_features", "relax", "solver", "groups", *GRID_OPTIONS
    refuse_options("gd_path", options, *unused)
    step = None if step is None else number("step", step, strict=True)
    n_steps = integer("n_steps", n_steps, 1)
    if validation is None:
        if patience is not None:
            raise ValueError("patience needs validation")
        problem = read_problem(X, y, options)
        return fit_path(problem, gradient_descent(problem, step, n_steps))
    refuse_options("gd_path with validation", options, "cv")
    patience = None if patience is None else integer("patience", patience, 1)
    problem, held_out = split_off(read_problem(X, y, options), validation)
    return fit_until_worse(problem, gradient_descent(problem, step, n_steps), held_out, patience)


def _method(problem: Problem, l1_ratio: float, only_a_model: bool = False) -> Method:
    return elastic_net(problem, l1_ratio) if l1_ratio else ridge_method(problem, only_a_model)
