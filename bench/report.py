"""Turn the race's results into a Markdown table and a chart."""

import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from bench.calibration import Setting
from bench.workloads import SUITES

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


@dataclass
class Result:
    """One workload's measurements. Times are in seconds; None is "not measured"."""

    name: str
    shape: tuple[int, int]
    seconds: float
    raw_seconds: float
    error: float
    extra_bytes: float
    X_bytes: int
    accurate: Setting | None = None
    default: Setting | None = None
    reference_seconds: float | None = None
    dsyrk_seconds: float | None = None

    @property
    def speedup(self) -> float | None:
        """The headline: the fastest accurate peer's time over fastreg's."""
        return self.accurate and self.accurate.seconds / self.seconds


def times(ratio: float | None) -> str:
    """Format a ratio, or a dash for one that was not measured."""
    return "-" if ratio is None else f"{ratio:.{(ratio < 2) + (ratio < 20)}f}x"


def cells(result: Result) -> dict[str, str]:
    """Return a row of the table, by heading."""
    default, reference = result.default, result.reference_seconds
    share_of_X = result.extra_bytes / result.X_bytes
    return {
        "workload": result.name,
        "shape": "{:,} x {:,}".format(*result.shape),
        "fastreg, s": f"{result.seconds:.3g}",
        "fastest peer, s": str(result.accurate or "-"),
        "speed-up": times(result.speedup),
        "over defaults": f"{times(default.seconds / result.seconds)} {default.peer}"
        if default
        else "-",
        "over reference": times(reference and reference / result.seconds),
        "raw data costs": times(result.raw_seconds / result.seconds),
        "extra MB (of X)": f"{result.extra_bytes / 1e6:.0f} ({share_of_X:.0%})",
        "error": f"{result.error:.0e}",
    }


def table(rows: list[dict[str, str]], notes: list[str]) -> str:
    """Return a Markdown table, padded to read well in a terminal too, with notes under it."""
    widths = {key: max(len(key), *(len(row[key]) for row in rows)) for key in rows[0]}
    rows = [{key: key for key in widths}, {key: "-" * widths[key] for key in widths}, *rows]
    lines = [f"| {' | '.join(row[key].ljust(widths[key]) for key in row)} |" for row in rows]
    return "\n".join([*lines, "", *(f"- {note}" for note in notes)])


def markdown(results: list[Result], notes: list[str]) -> str:
    """Return the race's table, and the lines that go under it."""
    speedups = {result.name: result.speedup for result in results}
    means = [
        f"Geometric mean of the {suite.replace('_', ' ')}: "
        f"**{times(geometric_mean(speedups[name] for name in names))}**."
        for suite, names in SUITES.items()
        if all(speedups.get(name) for name in names)
    ]
    floors = [
        f"On {result.name}, fastreg takes {times(result.seconds / result.dsyrk_seconds)} the time "
        f"of a bare `dsyrk` ({result.dsyrk_seconds:.3g} s)."
        for result in results
        if result.dsyrk_seconds
    ]
    return table([cells(result) for result in results], [*means, *floors, *notes])


def machine() -> str:
    """Describe the hardware, without which seconds mean little."""
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    processor = model[1] if model else platform.machine()
    return f"Measured on {os.cpu_count()} cores of {processor}, under {platform.system()}."


def draw_chart(results: list[Result], file: Path) -> None:
    """Draw a bar for each speed-up, on a log scale so that equal factors look equal."""
    from matplotlib.figure import Figure  # only the docs need it

    raced = sorted((r for r in results if r.speedup), key=lambda result: result.speedup)
    speedups = [result.speedup for result in raced]
    figure = Figure(figsize=(7.5, 1.1 + 0.3 * len(raced)), layout="constrained")
    axes = figure.subplots()
    lengths = [speedup - 1 for speedup in speedups]
    bars = axes.barh([result.name for result in raced], lengths, left=1, height=0.65)
    axes.bar_label(bars, [f"{times(r.speedup)} {r.accurate.peer}" for r in raced], padding=4)
    axes.set_xscale("log")
    ticks = [1, 2, 5, 10, 20, 50, 100, 200]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_xlim(1 if speedups[0] >= 1 else speedups[0] / 3, 3 * max(1, speedups[-1]))
    axes.set_title("fastreg's speed-up over the fastest peer, at equal accuracy", loc="left")
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file, dpi=130)


def write_section(name: str, body: str) -> None:
    """Replace what lies between the page's markers of that name, or add them at its end."""
    start, end = f"<!-- {name}:start -->", f"<!-- {name}:end -->"
    before, _, rest = PAGE.read_text().partition(start)
    after = rest.partition(end)[2] or "\n"
    PAGE.write_text(f"{before}{start}\n{body}\n{end}{after}")


def write_docs(results: list[Result], notes: list[str]) -> None:
    """Replace the race's section of the page, and the chart beside it."""
    body = markdown(results, [*notes, machine()])
    if any(result.speedup for result in results):
        draw_chart(results, PAGE.with_suffix(".png"))
        body = f"![Speed-up on each workload]({PAGE.stem}.png)\n\n{body}"
    write_section("race", body)
