"""The held-out score along a path."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from fastreg.results.plots import axes

if TYPE_CHECKING:
    from fastreg.results.validation import CrossValidation

MOST_COLORS = 10
WIDEST_LINEAR_RANGE = 100


def plot_scores(cv: CrossValidation, ax: Any, output: Any) -> Any:
    order = axes.falling(cv.lambdas)
    x = cv.lambdas[order]
    mean, se = (
        np.where(np.isfinite(scores), scores, np.nan)[order].reshape(len(x), -1)
        for scores in (cv.mean, cv.se)
    )
    count = mean.shape[1]
    output = axes.output_position(output, count)
    ax = axes.axes_or_new(ax)
    axes.log_axis(ax, x)
    shown = range(count) if output is None else [output]
    scores = mean[:, shown][np.isfinite(mean[:, shown])]
    if scores.size and 0 < WIDEST_LINEAR_RANGE * scores.min() < scores.max():
        ax.set_yscale("log")
    if len(shown) > MOST_COLORS:
        axes.draw_lines(ax, x, mean, color=axes.FAINT, linewidth=0.5, zorder=1)
    else:
        for k in shown:
            label = f"y{k}" if count > 1 else "mean"
            (line,) = ax.plot(x, mean[:, k], label=label, **axes.line_style(x))
            if np.isfinite(se[:, k]).any():
                ax.fill_between(
                    x, mean[:, k] - se[:, k], mean[:, k] + se[:, k], color=line.get_color(),
                    alpha=0.2, linewidth=0, label="± 1 standard error" * (len(shown) == 1),
                )  # fmt: skip
    if len(shown) > 1:
        best = cv.position("min")
        ax.plot(cv.lambdas[best], cv.mean[best, shown], "k.", markersize=5, label="min")
    axes.mark_choices(ax, cv, cv.lambdas, output)
    better = " (higher is better)" * cv.higher_is_better
    ax.set_ylabel(f"held-out {axes.shortened(cv.metric)}{better}", **axes.AS_TYPED)
    ax.legend(loc="lower center" if better else "upper center", fontsize="small")
    return ax
