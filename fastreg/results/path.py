"""The fits at many lambdas."""

from dataclasses import dataclass
from functools import cached_property
from operator import index
from typing import Any, Protocol, SupportsIndex

import numpy as np
from scipy import sparse

from fastreg._checks import choice, number, read_weights
from fastreg._design.labels import by_output
from fastreg._design.lazy import computed
from fastreg._families.losses import FAMILIES
from fastreg._families.response import by_fit, read_response
from fastreg._types import Flags, Floats, Indices
from fastreg._warnings import NoFiniteOptimum
from fastreg.results import display
from fastreg.results.criteria import criterion, gcv
from fastreg.results.factored import Factored
from fastreg.results.linear import Linear
from fastreg.results.model import Model
from fastreg.results.plots.explorer import Explorer
from fastreg.results.plots.path import plot_coefficients, plot_shrinkage
from fastreg.results.schema import Fields, Record
from fastreg.results.validation import CrossValidation, Errors, largest_within


class PendingDegrees(Protocol):
    @property
    def is_worth_saving(self) -> bool: ...

    def __call__(self) -> Floats: ...


@dataclass(eq=False, repr=False, kw_only=True)
class Path(Linear, Record):
    """A model for each of `lambdas`. Every array has the lambdas along its first axis.

    `gaps` are duality gaps over the objective, and `converged` says which are within `tol`.
    A gap of inf marks a relaxed model whose refit does not exist, and which is left unrelaxed.
    `stop_reason` is None unless the path ended early, and `cv` holds any held-out scores.
    Ridge has `singular_values` and `shrinkage`, and gradient descent has `steps` and `step`.
    """

    lambdas: Floats
    intercepts: Floats
    gaps: Floats
    converged: Flags
    deviances: Floats  # the mean over the training rows, as (lambdas, separate fits)
    null_deviance: Floats
    n_rows: int
    total_weight: float | None = None  # of the trials or the exposure, where the weights are those
    within_deviance: Any = 0.0  # what shares of successes would add as rows of 0 and 1
    has_intercept: bool
    n_iter: Indices | None = None  # sweeps and Newton steps, as (lambdas, separate fits)
    stop_reason: str | None = None
    cv: CrossValidation | None = None
    # As (lambdas, separate fits), or as (lambdas,) for each output. None counts the non-zeros.
    degrees: Floats | PendingDegrees | None = None
    singular_values: Floats | None = None
    shrinkage: Floats | None = None
    steps: Indices | None = None
    step: float | None = None

    @property
    def n_outputs(self) -> int:
        return self.intercepts.shape[1] if self.intercepts.ndim > 1 else 1

    @cached_property
    def coefs(self) -> Floats:
        """All coefficients, zeros included. Prefer `sparse_coefs` when there are many columns."""
        return self._dense()

    @cached_property
    def sparse_coefs(self) -> sparse.csr_array:
        """`coefs` as a CSR matrix. Several outputs stand side by side, each with all columns."""
        columns = (self.columns + self.n_features * np.arange(self.n_outputs)[:, None]).ravel()
        used = sparse.csr_array(np.asarray(self.values).reshape(len(self), len(columns)))
        parts = used.data, columns[used.indices], used.indptr
        return sparse.csr_array(parts, shape=(len(self), self.n_outputs * self.n_features))

    @property
    def n_nonzero(self) -> Indices:
        """How many columns each model uses, for any output."""
        if isinstance(self.values, Factored):
            return np.full(len(self), self.values.basis.any(axis=0).sum())
        return np.count_nonzero(self._by_output.any(axis=1), axis=1)

    @property
    def _by_output(self) -> Floats:
        return np.asarray(self.values).reshape(len(self), self.n_outputs, len(self.columns))

    @property
    def _degrees_by_fit(self) -> Floats:
        degrees, shape = self._worked_out_degrees(), self.deviances.shape
        if degrees is None:
            return np.count_nonzero(self._by_output, axis=2).reshape(*shape, -1).sum(2, float)
        if degrees.ndim == 1:
            return np.broadcast_to(degrees[:, None] * (self.n_outputs // shape[1]), shape)
        return degrees

    def _worked_out_degrees(self) -> Floats | None:
        """Lets go of what they were worked out from, which may be columns of the training rows."""
        degrees = self.degrees
        self.degrees = degrees = degrees() if callable(degrees) else degrees
        return degrees

    def _saved_fields(self) -> Fields:
        is_left_out = callable(self.degrees) and not self.degrees.is_worth_saving
        degrees = np.full(len(self), np.nan) if is_left_out else self._worked_out_degrees()
        return super()._saved_fields() | {"degrees": degrees}

    @property
    def df(self) -> Floats:
        """The degrees of freedom without the intercept, averaged over separate responses."""
        return self._degrees_by_fit.mean(axis=1)

    @property
    def deviance_ratio(self) -> Floats:
        """The share of the null model's deviance that each model explains."""
        null = self.null_deviance.sum()
        return (null - self.deviances.sum(axis=1)) / (null or 1)

    @property
    def gcv(self) -> Floats:
        """Generalized cross-validation: the deviance over (1 - (df + intercept) / n)**2."""
        with np.errstate(all="ignore"):
            return _squeezed(gcv(self, self._degrees_by_fit))

    def criterion(self, rule: str, *, noise_var: float | None = None) -> Floats:
        """The "aic", "bic" or "gcv" of each model, where lower is better.

        Without `noise_var`, each model's own residuals estimate it. As X widens, these turn into
        the corrected AIC and the extended BIC, and into inf for a model with df above n / 2.
        Any model that all but separates the classes pays more for its degrees of freedom.
        "gcv" is `gcv`, raised for models that may fit the rows almost exactly by luck.
        """
        choice("rule", rule, ("aic", "bic", "gcv"))
        noise_var = None if noise_var is None else number("noise_var", noise_var, strict=True)
        with np.errstate(all="ignore"):
            scores = criterion(self, rule, self._degrees_by_fit, noise_var)
        return _squeezed(np.where(np.isinf(self.gaps)[:, None], np.inf, scores))

    def best(self, rule: str = "min", *, noise_var: float | None = None) -> Model:
        """The model that a rule picks: "min" or "1se" from `cv`, or one of `criterion`'s.

        Responses that were fitted separately each get their own lambda.
        """
        if choice("rule", rule, ("min", "1se", "aic", "bic", "gcv")) not in ("min", "1se"):
            position = largest_within(self.lambdas, self.criterion(rule, noise_var=noise_var))
        elif self.cv is not None:
            position = self.cv.position(rule)
        else:
            raise ValueError(
                f"best({rule!r}) needs held-out scores: fit with cv=10, or use 'aic' or 'bic'"
            )
        if np.isinf(self.gaps[position]).any():
            raise NoFiniteOptimum("no lambda has a finite refit to choose: add larger lambdas")
        return self._model(position)

    def __len__(self) -> int:
        return len(self.lambdas)

    def __getitem__(self, position: SupportsIndex) -> Model:
        return self._model(index(position))

    def _model(self, position: Any) -> Model:
        """At one position, or at one for each output."""
        where = (position, np.arange(self.n_outputs)) if np.ndim(position) else position
        is_factored = isinstance(self.values, Factored)
        values = self.values.at(position) if is_factored else self.values[where]
        used = np.atleast_2d(values).any(axis=0)
        return Model(
            columns=self.columns[used],
            values=values[..., used],
            n_features=self.n_features,
            feature_names=self.feature_names,
            l1_ratio=self.l1_ratio,
            family=self.family,
            classes=self.classes,
            has_offset=self.has_offset,
            has_numbered_columns=self.has_numbered_columns,
            response_names=self.response_names,
            intercept=_plain(self.intercepts[where]),
            lam=_plain(self.lambdas[position]),
            gap=float(self.gaps[position].max()),
            converged=bool(self.converged[position].all()),
        )

    def at(self, lam: float) -> Model:
        """The model at one of `lambdas`, exact or as printed. Nothing is interpolated."""
        lam = number("lam", lam)
        nearest = int(np.abs(self.lambdas - lam).argmin())
        if _may_print_as(float(self.lambdas[nearest]), lam):
            return self[nearest]
        if self.steps is not None:
            raise ValueError(
                f"lambda {lam} is not on this path. To reach it, call fastreg.gd_path(X, y, "
                f"step={self.step}, n_steps=round(1 / (step * lam))) and take the last model"
            )
        calls = {0.0: "ridge(X, y, {}", 1.0: "lasso(X, y, {}"}
        call = calls.get(self.l1_ratio, f"enet(X, y, {{}}, l1_ratio={self.l1_ratio}")
        raise ValueError(
            f"lambda {lam} is not on this path; the nearest is {self.lambdas[nearest]}. To solve "
            f"it exactly, call fastreg.{call.format(lam)}, warm_start=path) with the same options"
        )

    def linear_predictor(self, X: Any, *, offset: Any = None) -> Floats:
        return self._linear_predictor(X, self.intercepts, offset)

    def errors(self, X: Any, y: Any, *, sample_weight: Any = None, offset: Any = None) -> Errors:
        """The mean deviance at each lambda on the training rows and on these, and their gap."""
        data, columns = self._read(X, offset, y=y, sample_weight=sample_weight)
        y, sample_weight = data.per_row["y"], data.per_row["sample_weight"]
        predictors = computed(self._apply(data, columns, self.intercepts))
        n = len(predictors)
        Y, _ = read_response(self.family, y, n, (self.n_outputs, self.classes))
        Y, weights = by_output(Y, y, self.response_names), read_weights(sample_weight, n)
        losses = FAMILIES[self.family].deviances(predictors.reshape(n, len(self), -1), Y.T[:, None])
        losses = by_fit(self.family, losses, self.deviances.shape[1])
        train, test = _squeezed(self.deviances), _squeezed(np.tensordot(weights, losses, 1))
        return Errors(train, test, test - train)

    def plot(self, ax: Any = None, *, output: Any = None, n_labels: int = 10) -> Any:
        """Draws the coefficients, names the `n_labels` largest, and returns the matplotlib Axes.

        Of several outputs it draws the norm, unless `output` is a response's position or a class.
        """
        return plot_coefficients(self, ax, output, n_labels)

    def plot_shrinkage(self, ax: Any = None) -> Any:
        """Draws `shrinkage`, a line for each singular value, and returns the matplotlib Axes."""
        return plot_shrinkage(self, ax)

    def explore(self, *, output: Any = None) -> Explorer:
        """Draws the path with a slider, beside the coefficients at the slider's lambda."""
        return Explorer(self, output)

    def to_frame(self) -> Any:
        """A pandas table with a row for each lambda."""
        return display.path_frame(self)

    def __repr__(self) -> str:
        return display.path_text(self)

    def _repr_html_(self) -> str:
        return display.path_html(self)


def _may_print_as(exact: float, shown: float) -> bool:
    """Here lambdas print with 4 digits or more. pandas and NumPy print 6 decimals or more."""
    roundings = [float(f"{exact:.{digits}g}") for digits in range(4, 10)]
    roundings += [
        round(exact, decimals) for decimals in range(6, 10) if exact >= 10 ** (1 - decimals)
    ]
    return shown in roundings or abs(exact - shown) <= 1e-9 * shown


def _plain(values: Any) -> Any:
    return values.copy() if np.ndim(values) else float(values)


def _squeezed(by_fit: Floats) -> Floats:
    return by_fit if by_fit.shape[1] > 1 else by_fit[:, 0]
