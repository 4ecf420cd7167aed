"""What the pictures share: figures, the lambda axis, and the caller's names as text."""

from typing import Any

import numpy as np

from fastreg._checks import integer
from fastreg._types import Floats, Indices

# For any text that holds a name, since matplotlib would read what is between two $ as a formula.
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
LONGEST_NAME = 40
GUIDE: dict[str, Any] = {"color": "0.35", "linewidth": 1}
FAINT = "0.72"


def new_figure(width: float = 7, height: float = 4.2) -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install 'fastreg[plot]'") from error
    return plt.figure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Any) -> Any:
    if ax is None:
        return new_figure().add_subplot()
    if not hasattr(ax, "add_collection"):
        raise TypeError(f"ax must be a matplotlib Axes, not {ax!r}")
    return ax


def shortened(name: str) -> str:
    name = name if name.isprintable() else repr(name)
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def falling(lambdas: Floats) -> Indices:
    """The order in which every picture runs: from the simplest model to the most flexible."""
    return np.argsort(-lambdas, kind="stable")


def line_style(x: Floats) -> dict[str, Any]:
    """A line through a single point would be invisible."""
    return {"marker": "o", "markersize": 4} if x.min() == x.max() else {}


def log_axis(ax: Any, x: Floats, label: str = "lambda") -> None:
    """A log scale from the first of `x` to the last. A short linear stretch makes room for 0."""
    from matplotlib.ticker import LogLocator

    low, high = x.min(), x.max()
    if low > 0:
        ax.set_xscale("log")
        if low < high < 100 * low:  # too few powers of ten to read the scale by
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter("")
    elif high > 0:
        first, last = np.floor(np.log10([x[x > 0].min(), high]))
        ax.set_xscale("symlog", linthresh=10**first, linscale=max(0.5, (last - first) / 8))
        ax.set_xticks([0, *10 ** np.arange(first, last + 1, 1 + (last - first) // 7)])
    if low < high:
        # A margin, or a mark at either end would hide under the frame.
        scale = ax.xaxis.get_transform()
        ends = scale.transform(x[[0, -1]])
        ax.set_xlim(scale.inverted().transform(ends + 0.015 * (ends - ends[::-1])))
    ax.set_xlabel(label)


def draw_lines(ax: Any, x: Floats, lines: Floats, **style: Any) -> None:
    """The columns of `lines` as one artist, which draws far faster than one for each."""
    from matplotlib.collections import LineCollection

    points = np.stack(np.broadcast_arrays(x, lines.T), axis=-1)
    if line_style(x):
        ax.scatter(*points[:, 0].T, s=9, c=style.get("array", style.get("color")))
    else:
        ax.add_collection(LineCollection(list(points), **style))
    ax.autoscale_view(scalex=False)


def mark_choices(ax: Any, cv: Any, x: Floats, output: int | None) -> None:
    """Vertical lines where the rules "min" and "1se" land, if they land on one place."""
    if cv.mean.ndim > 1 and output is None:
        return
    for rule, dashes in (("min", "--"), ("1se", ":")):
        try:
            positions = cv.position(rule)
        except ValueError:  # there is no standard error
            continue
        chosen = x[positions[output] if np.ndim(positions) else positions]
        ax.axvline(chosen, linestyle=dashes, label=f"{rule}: {chosen:.4g}", **GUIDE)


def output_position(output: Any, count: int, classes: Any = None) -> int | None:
    """Where a class's label or a response's position is among `count` outputs."""
    if output is None:
        return None
    if classes is not None and count > 1:
        labels = np.asarray(classes).tolist()
        if output not in labels:
            raise ValueError(f"output must be one of the classes {labels}, not {output!r}")
        return labels.index(output)
    if integer("output", output, 0) >= count:
        raise ValueError(f"output must be below {count}, the number of outputs, not {output}")
    return int(output)
