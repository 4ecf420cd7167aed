"""Results as text, HTML and tables."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from fastreg.results.model import Model
    from fastreg.results.path import Path

SHOWN_COEFFICIENTS = 25
SHOWN_LAMBDAS = 12
INTERCEPT = "(intercept)"
NO_REFIT = "A gap of inf: the columns separate the rows, so no refit exists. The model is unrelaxed"


@dataclass
class Summary:
    """What is shown of a result. The first of `rows` heads the columns."""

    heading: str
    rows: list[list[str]]
    notes: list[str]

    def text(self) -> str:
        rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
        return "\n".join([self.heading, *lines, *self.notes])

    def html(self) -> str:
        head, *body = (
            "<tr>" + "".join(_element("td" if i else "th", cell) for cell in row) + "</tr>"
            for i, row in enumerate(self.rows)
        )
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{_element("p", self.heading)}'
            f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"
            f"{''.join(_element('p', note) for note in self.notes)}</div>"
        )


def _element(tag: str, text: str) -> str:
    # Some notebooks disregard MathJax's ignore classes, but no formula spans elements.
    return f"<{tag}>{escape(text).replace('$', '<span>$</span>')}</{tag}>"


def model_text(model: Model) -> str:
    return _model_summary(model).text()


def model_html(model: Model) -> str:
    return _model_summary(model).html()


def path_text(path: Path) -> str:
    return _path_summary(path).text()


def path_html(path: Path) -> str:
    return _path_summary(path).html()


def model_frame(model: Model) -> Any:
    import pandas as pd

    columns, coefs = _nonzero(model)
    return pd.DataFrame(
        np.vstack([model.intercept, coefs]),
        index=pd.Index([INTERCEPT, *column_names(model, columns)], name="feature"),
        columns=_heads(model),
    )


def path_frame(path: Path) -> Any:
    """What differs between outputs has a column for each, such as "intercept[y0]"."""
    import pandas as pd

    table = {
        "lambda": path.lambdas,
        "n_nonzero": path.n_nonzero,
        "deviance_ratio": path.deviance_ratio,
        "gap": path.gaps,
        "converged": path.converged,
        "intercept": path.intercepts,
    }
    if path.cv is not None:
        table |= {"cv_mean": path.cv.mean, "cv_se": path.cv.se}
    coefs = np.asarray(path.values)
    used = np.flatnonzero(coefs.any(axis=tuple(range(coefs.ndim - 1))))
    names = column_names(path, path.columns[used])
    taken = {*table, *names}
    for name, j in zip(names, used, strict=True):
        if name in table:
            while name in taken:
                name += "_"
        table[name] = coefs[..., j]
    flat = {}
    for name, values in table.items():
        if values.ndim == 1:
            flat[name] = values
        else:
            labels = (f"{name}[{output}]" for output in output_names(path, values.shape[1]))
            flat.update(zip(labels, values.T, strict=True))
    return pd.DataFrame(flat)


def _model_summary(model: Model) -> Summary:
    columns, coefs = _nonzero(model)
    sizes = np.abs(coefs).max(axis=1)
    shown = np.argsort(-sizes, kind="stable")[:SHOWN_COEFFICIENTS]
    rows = [["feature", *_heads(model)], [INTERCEPT, *_numbers(model.intercept)]]
    for name, values in zip(column_names(model, columns[shown]), coefs[shown], strict=True):
        rows.append([name, *_numbers(values)])
    heading = (
        f"{_kind(model, 'model')} at lambda {', '.join(_numbers(model.lam))}: "
        f"{len(columns)} of {model.n_features} coefficients non-zero"
    )
    if not np.isnan(gap := np.max(model.gap)):
        heading += f", gap {gap:.1e}"
    notes = []
    if len(columns) > len(shown):
        notes.append(f"... and {len(columns) - len(shown)} more, none larger; to_frame() has all")
    if not np.all(model.converged):
        notes.append(NO_REFIT if np.isinf(gap) else "Not converged")
    return Summary(heading, rows, notes)


def _path_summary(path: Path) -> Summary:
    """Of several outputs it shows the most non-zeros, the mean deviance and the worst gap."""
    heading = f"{_kind(path, 'path')}: {len(path)} lambdas, {path.n_features} features"
    shown = np.linspace(0, len(path) - 1, min(len(path), SHOWN_LAMBDAS)).round().astype(int)
    n_nonzero = path.n_nonzero
    unconverged = [i for i, converged in enumerate(path.converged) if not converged.all()]
    rows = [["index", "lambda", "non-zero", "deviance explained", "gap"]]
    rows += [
        [
            f"{i}{'*' * (i in unconverged)}",
            f"{path.lambdas[i]:.4g}",
            f"{n_nonzero[i].max()}",
            f"{path.deviance_ratio[i].mean():z.1%}",
            f"{path.gaps[i].max():.1e}",
        ]
        for i in shown
    ]
    if np.isnan(path.gaps).all():
        rows = [row[:-1] for row in rows]
    notes = []
    if unconverged:
        notes.append(
            f"* Not converged at {len(unconverged)} of {len(path)} lambdas, "
            f"first at index {unconverged[0]}"
        )
    if np.isinf(path.gaps).any():
        notes.append(NO_REFIT)
    if path.cv is not None and path.cv.mean.ndim == 1:
        best = path.cv.position("min")
        notes.append(
            f"Best held-out {path.cv.metric}: {path.cv.mean[best]:.4g}, at index {best}, "
            f"lambda {path.lambdas[best]:.4g}, with {n_nonzero[best]} non-zero"
        )
    if path.stop_reason:
        notes.append(f"Ended early: {path.stop_reason}")
    return Summary(heading, rows, notes)


def _kind(result: Model | Path, noun: str) -> str:
    ratio, family = result.l1_ratio, result.family
    details = [family] * (family != "gaussian") + [f"l1_ratio {ratio:g}"] * int(0 < ratio < 1)
    other = "Gradient descent" if np.isnan(ratio) else "Elastic net"
    kind = {0.0: "Ridge", 1.0: "Lasso"}.get(ratio, other)
    return f"{kind} {noun}" + f" ({', '.join(details)})" * bool(details)


def _nonzero(model: Model) -> tuple[NDArray, NDArray]:
    """The columns that any output uses, and their coefficients as (columns, outputs)."""
    coefs = np.atleast_2d(model.values).T
    used = coefs.any(axis=1)
    return model.columns[used], coefs[used]


def column_names(result: Model | Path, columns: NDArray) -> list[str]:
    if result.feature_names is None:
        return [f"x{j}" for j in columns]
    return result.feature_names[columns].tolist()


def output_names(result: Model | Path, count: int) -> list[str]:
    classes = result.classes
    return [f"y{k}" for k in range(count)] if classes is None else list(map(str, classes))


def _heads(model: Model) -> list[str]:
    return output_names(model, len(model.values)) if model.values.ndim > 1 else ["coefficient"]


def _numbers(values: Any) -> list[str]:
    return [f"{value:z.5g}" for value in np.atleast_1d(values)]
