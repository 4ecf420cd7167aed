"""A path with a slider."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastreg.results.plots import axes
from fastreg.results.plots.path import Lines

if TYPE_CHECKING:
    from fastreg.results.model import Model
    from fastreg.results.path import Path

N_BARS, N_COLORS = 15, 10


class Explorer:
    """A `figure` whose `slider` runs along a path, and the `model` that it stands at.

    The slider moves only under an interactive backend: in a notebook, `%matplotlib widget`.
    """

    def __init__(self, path: Path, output: Any) -> None:
        self._lines = lines = Lines(path, output)
        self.figure = axes.new_figure(10, 4.8)
        from matplotlib.widgets import Slider

        panels = self.figure.subplot_mosaic(
            [["path", "bars"], ["slider", "bars"]], width_ratios=[5, 3], height_ratios=[16, 1]
        )
        lines.draw(panels["path"], N_COLORS)
        self._cursor = panels["path"].axvline(lines.x[0], color="black", linewidth=1.5)
        self._bars = panels["bars"]
        last = len(path) - 1
        self.slider = Slider(
            panels["slider"], lines.x_name, 0, max(last, 0.1), valstep=np.arange(len(path)),
            initcolor="none",
        )  # fmt: skip
        self.slider.on_changed(self._show)
        self.slider.set_val(self._start())
        # matplotlib holds a widget only weakly, and a slider that is collected stops moving.
        self.figure.explorer = self

    @property
    def model(self) -> Model:
        return self._lines.path[self._lines.order[int(self.slider.val)]]

    def _start(self) -> int:
        path = self._lines.path
        if path.cv is None or path.cv.mean.ndim > 1:
            return len(path) // 2
        return int(np.argmax(self._lines.order == path.cv.position("min")))

    def _show(self, position: float) -> None:
        lines, ax = self._lines, self._bars
        x, values = lines.x[int(position)], lines.values[int(position)]
        count = np.count_nonzero(values)
        shown = np.argsort(-np.abs(values), kind="stable")[: min(count, N_BARS)]
        rows = np.arange(len(shown))
        ax.clear()
        ax.barh(rows, values[shown], color=[f"C{j}" if j < N_COLORS else axes.FAINT for j in shown])
        ax.axvline(0, color="0.5", linewidth=0.6)
        ax.set_yticks(rows, lines.names(shown), fontsize="small", **axes.AS_TYPED)
        ax.yaxis.tick_right()
        ax.set_ylim(min(max(len(lines.columns), 1), N_BARS) - 0.4, -0.6)
        if lines.values.size:  # the same scale at every position, so that bars grow and shrink
            ax.set_xlim(1.05 * lines.values.min(initial=0), 1.05 * lines.values.max(initial=0))
        ax.set_xlabel(lines.y_name, **axes.AS_TYPED)
        largest = f"the {N_BARS} largest of " * int(count > N_BARS)
        ax.set_title(f"{largest}{count} non-zero", fontsize="medium")
        self._cursor.set_xdata([x, x])
        self.slider.valtext.set_text(f"{x:.4g}")
