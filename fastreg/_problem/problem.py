"""The data of a fit, checked and in one form."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastreg._checks import read_labels, read_weights, real_array, refuse
from fastreg._design.base import Design
from fastreg._design.labels import Names, by_position, column_labels, positions_of, read_offset
from fastreg._design.lazy import computed, is_lazy
from fastreg._design.read import labels_of, read_data
from fastreg._families.losses import FAMILIES, Family
from fastreg._families.response import read_response
from fastreg._problem.folds import Folds, read_folds
from fastreg._problem.large import compute_in_pass, may_share_pass, refuse_what_cannot_stream
from fastreg._problem.options import Options, read_options
from fastreg._types import Floats, Indices

PER_ROW = ("sample_weight", "offset", "cv", "cv_groups")
DATA_OPTIONS = ("sample_weight", "offset", "penalty_factor", "bounds", "groups", "cv_groups")
OPTIONS = frozenset([*DATA_OPTIONS, *Options.__dataclass_fields__])


@dataclass
class Problem:
    design: Design
    names: Names | None
    Y: Floats  # (outputs, n)
    weights: Floats  # sum to 1
    offset: Floats | None  # (1 or outputs, n)
    factors: Floats | None
    bounds: Floats | None  # (2, p)
    options: Options
    classes: NDArray | None = None
    groups: Indices | None = None  # for each column, the number of its group
    folds: Folds | None = None
    labels: Names | None = None  # the names, or the numbers that pandas has in their place
    total_weight: float | None = None  # of `sample_weight` as given
    response_names: Names | None = None  # if y was a table of several responses

    @property
    def has_numbered_columns(self) -> bool:
        return self.names is None and self.labels is not None

    @property
    def family(self) -> Family:
        return FAMILIES[self.options.family]

    @property
    def is_gaussian(self) -> bool:
        return self.options.family == "gaussian"

    @property
    def ties_outputs(self) -> bool:
        """Whether a column enters for all outputs at once."""
        return self.options.multi_task and len(self.Y) > 1

    @property
    def strata(self) -> Indices | None:
        """Each row's class."""
        if self.classes is None:
            return None
        return self.Y.argmax(axis=0) if len(self.Y) > 1 else self.Y[0].astype(np.intp)

    @cached_property
    def n_rows(self) -> int:
        """How many rows count."""
        return int(np.count_nonzero(self.weights))

    @property
    def n_fits(self) -> int:
        """How many paths are fitted separately."""
        return 1 if self.options.multi_task or self.family.is_coupled else len(self.Y)

    @cached_property
    def least_squares_targets(self) -> Floats:
        return self.Y if self.offset is None or not self.is_gaussian else self.Y - self.offset

    def bars_to_streaming(self) -> list[str]:
        """What makes a family's fit hold its columns, where sums over rows would do."""
        options = self.options
        bars = {
            "several outputs": len(self.Y) > 1,
            "groups": self.groups is not None,
            f"solver={options.solver!r}": options.solver != "auto",
            "a metric other than 'deviance'": options.metric != "deviance",
            "cv_predictions": options.cv_predictions,
            "relax": options.relax,
            "cv='loo'": options.leaves_one_out,
            "a penalty_factor of 0": self.factors is not None and not self.factors.all(),
            "a lambda of 0": options.lambdas is not None and not options.lambdas.all(),
        }
        return [name for name, applies in bars.items() if applies]


def read_problem(X: Any, y: Any, given: dict[str, Any]) -> Problem:
    if not OPTIONS.issuperset(given):
        unknown = min(given.keys() - OPTIONS)
        guesses = "".join(f"; did you mean {g!r}?" for g in get_close_matches(unknown, OPTIONS, 1))
        raise TypeError(f"there is no option {unknown!r}{guesses}")
    options = read_options(given)
    per_row = {"y": y} | {name: given[name] for name in PER_ROW if name in given}
    y_may_wait = partial(may_share_pass, y, given.get("offset"), options)
    design, names, per_row = read_data(X, per_row, y_may_wait)
    (n, p), labels, y = design.shape, labels_of(X, names), per_row.pop("y")
    given = given | per_row
    offset, options.cv = given.get("offset"), given.get("cv")
    weights = read_weights(given.get("sample_weight"), n)

    def folds_for(strata: Indices | None) -> Folds | None:
        if options.cv is None and given.get("cv_groups") is None:
            return None
        return read_folds(options.cv, (X, y, given.get("cv_groups")), weights, options.seed, strata)

    factors = _factors(computed(given.get("penalty_factor")), labels, p)
    bounds, folds = _bounds(given.get("bounds"), labels, p), None
    if is_lazy(y):
        refuse_what_cannot_stream(design, options, y.size // n)
        y = compute_in_pass(design, y, folds := folds_for(None), weights, options)
    Y, classes = read_response(options.family, y, n)
    refuse_what_cannot_stream(design, options, len(Y))
    responses = column_labels(y) if len(Y) > 1 and classes is None else None
    if offset is not None:
        offset = read_offset(offset, n, len(Y), responses if classes is None else classes)
    problem = Problem(design, names, Y, weights, offset, factors, bounds, options, classes)
    problem.labels, problem.response_names = labels, responses
    if (raw := given.get("sample_weight")) is not None:
        with np.errstate(over="ignore"):
            problem.total_weight = float(real_array("sample_weight", raw).sum(dtype=float))
    if (groups := given.get("groups")) is not None:
        problem.groups = _groups(computed(groups), factors, labels, p)
    if options.warm_start is not None:
        options.warm_start = _warm_start(options.warm_start, labels, p, len(Y))
    problem.folds = folds or folds_for(None if options.cv is None else problem.strata)
    return problem


def refuse_options(call: str, given: dict[str, Any], *names: str) -> None:
    for name in names:
        if given.get(name) is not None and given[name] is not False:
            raise TypeError(f"{call} does not take the option {name!r}")


def _warm_start(start: Any, labels: Names | None, p: int, n_outputs: int) -> Any:
    """With its columns where X has them."""
    if (start.n_features, start.n_outputs) != (p, n_outputs):
        raise ValueError(
            f"warm_start was fitted to {start.n_features} columns and {start.n_outputs} outputs, "
            f"but X has {p} columns and y {n_outputs} outputs"
        )
    fitted = start._labels
    if labels is None or fitted is None or set(labels.tolist()) != set(fitted.tolist()):
        return start
    columns = np.array(positions_of(fitted[start.columns].tolist(), labels.tolist()), np.intp)
    order = columns.argsort()
    return replace(start, columns=columns[order], values=np.asarray(start.values)[..., order])


def _per_column(name: str, values: Any, default: float, names: Names | None, p: int) -> Floats:
    """From a scalar, a value for each column, or a mapping from some of the columns' names."""
    if (named := by_position(name, values, names)) is not None:
        values = [named.get(j, default) for j in range(p)]
    array = real_array(name, default if values is None else values).astype(float)
    if array.shape not in ((), (p,)):
        raise ValueError(f"{name} must have a value for each of {p} columns, not {array.shape}")
    array = np.full(p, array)
    refuse(name, array, np.isnan(array), "a number")
    return array


def _factors(values: Any, names: Names | None, p: int) -> Floats | None:
    if values is None:
        return None
    factors = _per_column("penalty_factor", values, 1.0, names, p)
    refuse("penalty_factor", factors, factors < 0, "at least 0")
    return factors


def _bounds(values: Any, names: Names | None, p: int) -> Floats | None:
    if values is None:
        return None
    if not isinstance(values, tuple | list | np.ndarray) or len(values) != 2:
        raise ValueError("bounds must be a pair, (lower, upper)")
    lower = _per_column("bounds", values[0], -np.inf, names, p)
    upper = _per_column("bounds", values[1], np.inf, names, p)
    refuse("bounds[0]", lower, lower > 0, "at most 0, so that the bounds contain 0")
    refuse("bounds[1]", upper, upper < 0, "at least 0, so that the bounds contain 0")
    return np.array([lower, upper])


def _groups(values: Any, factors: Floats | None, names: Names | None, p: int) -> Indices | None:
    if (named := by_position("groups", values, names)) is not None:
        values = [named[j] for j in sorted(named)]
    labels, groups = read_labels("groups", values, p, "column")
    if factors is not None:
        shared = np.empty(len(labels))
        shared[groups] = factors
        refuse("penalty_factor", factors, factors != shared[groups], "the same throughout a group")
    return groups if len(labels) < p else None
