"""The coefficients along a path, and ridge's shrinkage factors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastreg._checks import integer
from fastreg._types import Floats, Indices
from fastreg.results.display import column_names, output_names
from fastreg.results.factored import Factored
from fastreg.results.plots import axes

if TYPE_CHECKING:
    from fastreg.results.path import Path

MOST_LINES = 1000  # more would only paint over each other
N_TOP_TICKS = 8
LABEL_SPACING = 0.055  # of the axes' height


class Lines:
    """A path as one line for each column that it ever uses, the largest first."""

    def __init__(self, path: Path, output: Any) -> None:
        self.path = path
        self.output = axes.output_position(output, path.n_outputs, path.classes)
        self.order = axes.falling(path.lambdas)
        self.x_name, self.x_as_given = _horizontal(path)
        self.x = self.x_as_given[self.order]
        values = _one_value_per_column(path.values, self.output)
        sizes = np.abs(values).max(axis=0)
        used = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        self.columns, self.values = path.columns[used], values[np.ix_(self.order, used)]

    @property
    def y_name(self) -> str:
        count = self.path.n_outputs
        if count == 1:
            return "coefficient"
        if self.output is None:
            return f"coefficient's norm over {count} outputs"
        name = output_names(self.path, count)[self.output]
        return f"coefficient for {axes.shortened(name)}"

    def names(self, lines: Indices) -> list[str]:
        return [axes.shortened(name) for name in column_names(self.path, self.columns[lines])]

    def draw(self, ax: Any, n_labels: int) -> None:
        x, values = self.x, self.values
        axes.log_axis(ax, x, self.x_name)
        ax.set_ylabel(self.y_name, **axes.AS_TYPED)
        ax.axhline(0, color="0.5", linewidth=0.6, zorder=1.5)
        named = np.arange(min(n_labels, len(self.columns)))
        others, smallest = values[:, len(named) : MOST_LINES], values[:, MOST_LINES:]
        if smallest.size:
            ax.fill_between(x, smallest.min(axis=1), smallest.max(axis=1), color=axes.FAINT)
        if others.size:
            axes.draw_lines(ax, x, others, color=axes.FAINT, linewidth=0.5, zorder=1)
        drawn = [
            ax.plot(x, values[:, j], color=f"C{j}", linewidth=1.5, **axes.line_style(x))[0]
            for j in named
        ]
        if not values.size:
            ax.set_ylim(-1, 1)
            ax.text(0.5, 0.6, "every coefficient is 0", ha="center", transform=ax.transAxes)
        if self.path.cv is not None:
            axes.mark_choices(ax, self.path.cv, self.x_as_given, self.output)
            if ax.get_legend_handles_labels()[0]:
                ax.legend(loc="upper left", fontsize="small")
        _name_ends(ax, drawn, self.names(named))
        self._show_model_size(ax)

    def _show_model_size(self, ax: Any) -> None:
        """Along the top edge. Only an L1 penalty changes the support, so the others show df."""
        title, sizes = "non-zero coefficients", np.count_nonzero(self.values, axis=1)
        if not self.path.l1_ratio > 0 and np.isfinite(self.path.df).all():
            title, sizes = "degrees of freedom", self.path.df[self.order]
        across = _in_axes(ax, self.x, np.zeros(len(self.x)))[:, 0]
        nearest = np.abs(across - np.linspace(0, 1, N_TOP_TICKS)[:, None]).argmin(axis=1)
        shown = nearest[np.diff(across[nearest], prepend=-1) > 0.5 / N_TOP_TICKS]
        # Minor ticks follow a zoom, as a twin axis would not.
        ax.xaxis.remove_overlapping_locs = False
        ax.set_xticks(self.x[shown], [f"{round(size, 1):g}" for size in sizes[shown]], minor=True)
        ax.tick_params(
            "x", which="minor", top=True, labeltop=True, bottom=False, labelbottom=False,
            labelsize="small",
        )  # fmt: skip
        ax.set_title(title, fontsize="medium")


def plot_coefficients(path: Path, ax: Any, output: Any, n_labels: int) -> Any:
    n_labels, lines = min(integer("n_labels", n_labels, 0), MOST_LINES), Lines(path, output)
    ax = axes.axes_or_new(ax)
    lines.draw(ax, n_labels)
    return ax


def plot_shrinkage(path: Path, ax: Any) -> Any:
    if path.shrinkage is None or path.singular_values is None:
        raise ValueError("only a ridge path that was solved in closed form has shrinkage factors")
    ax, order = axes.axes_or_new(ax), axes.falling(path.lambdas)
    name, x = _horizontal(path)
    x = x[order]
    axes.log_axis(ax, x, name)
    ax.set_ylabel("share of the least-squares fit that is kept")
    if rank := len(path.singular_values):
        shown = np.linspace(0, rank - 1, min(rank, MOST_LINES)).round().astype(int)
        factors, sigmas = path.shrinkage[np.ix_(order, shown)], path.singular_values[shown]
        axes.draw_lines(ax, x, factors, array=sigmas, linewidth=1.5 if rank < 50 else 0.6)
        if sigmas.max() > 30 * sigmas.min():
            ax.collections[-1].set_norm("log")
        ax.figure.colorbar(ax.collections[-1], ax=ax, label="singular value")
    ax.set_ylim(-0.03, path.shrinkage.max(initial=1) + 0.03)
    return ax


def _horizontal(path: Path) -> tuple[str, Floats]:
    return ("lambda", path.lambdas) if path.steps is None else ("step", path.steps.astype(float))


def _one_value_per_column(values: Floats | Factored, output: int | None) -> Floats:
    """(lambdas, columns): one output's coefficients, or their norm over all outputs."""
    if len(values.shape) == 2:
        return np.asarray(values)
    output = 0 if values.shape[1] == 1 else output
    if not isinstance(values, Factored):
        return np.linalg.norm(values, axis=1) if output is None else values[:, output]
    if output is not None:
        return (values.gains * values.projections[output]) @ values.basis
    # A rotation of the responses keeps these norms, and leaves no more of them than the rank.
    rotated = np.linalg.qr(values.projections, "r")
    return np.array([np.linalg.norm((rotated * g) @ values.basis, axis=0) for g in values.gains])


def _in_axes(ax: Any, x: Any, y: Any) -> Floats:
    """Data points as fractions of the axes' width and height."""
    ax.get_xlim(), ax.get_ylim()  # which brings any automatic limits up to date
    return (ax.transScale + ax.transLimits).transform(np.column_stack([x, y]))


def _name_ends(ax: Any, lines: list[Any], names: list[str]) -> None:
    """Writes each name in the right margin, as near its line's end as the others allow."""
    from scipy.optimize import isotonic_regression

    if not lines:
        return
    ends = np.array([line.get_xydata()[-1] for line in lines])
    heights = _in_axes(ax, *ends.T)[:, 1]
    order = heights.argsort()
    steps = min(LABEL_SPACING, 0.96 / len(lines)) * np.arange(len(lines))
    # Heights are a step apart exactly when they still rise with the steps taken off.
    spread = isotonic_regression(heights[order] - steps).x.clip(0.02, 0.98 - steps[-1]) + steps
    for j, height in zip(order, spread, strict=True):
        color = lines[j].get_color()
        leader = {"arrowstyle": "-", "color": color, "linewidth": 0.6, "relpos": (0, 0.5)}
        ax.annotate(
            names[j], ends[j], (1.04, height), textcoords="axes fraction", va="center",
            color=color, fontsize="small", annotation_clip=False,
            arrowprops=leader | {"patchA": None, "shrinkB": 0}, **axes.AS_TYPED,
        )  # fmt: skip
