"""Time the jobs that are not lasso races, each against a rival or a baseline and a target."""

import argparse
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from bench import report
from bench.jobs import complexity, descent, estimators, inputs, large, ridge, selection
from bench.jobs.job import Job, MissingPeerError
from bench.jobs.measure import Measurement, measure

TOPICS = {
    module.__name__.rpartition(".")[2]: module.JOBS
    for module in (inputs, ridge, descent, selection, complexity, estimators, large)
}
JOBS = {job.name: job for jobs in TOPICS.values() for job in jobs}
SMALLEST_SIDE = 50


def cells(job: Job, shape: tuple[int, int], result: Measurement) -> dict[str, str]:
    """Return a row of the table, by heading."""
    cost = result.seconds / result.rival_seconds
    if job.speedup:
        ratio, target = f"{report.times(1 / cost)} as fast", f">= {job.speedup:g}x"
        met = 1 / cost >= job.speedup
    else:
        ratio, target = f"{cost:.2f}x the time", f"<= {job.cost:g}x" if job.cost else ""
        met = not job.cost or cost <= job.cost
    if job.passes:
        ratio += f", passes: {result.passes:.3g}"
        target += f", passes <= {job.passes:g}"
        met &= result.passes <= job.passes
    if not np.isnan(result.extra_mb):
        ratio += f", {result.extra_mb:.0f} MB"
        target += f", < {job.extra_mb:g} MB"
        met &= result.extra_mb < job.extra_mb
    return {
        "job": job.name,
        "shape": "{:,} x {:,}".format(*shape),
        "fastreg, s": f"{result.seconds:.3g}",
        "against": job.rival,
        "its seconds": f"{result.rival_seconds:.3g}",
        "result": ratio,
        "target": target.lstrip(", "),
        "met": "yes" if met else "no",
        "error": f"{result.error:.0e}",
    }


def run(job: Job, shrink: int) -> dict[str, str]:
    """Measure a job in a fresh process. A wrong answer gets no time."""
    shape = tuple(max(side // shrink, min(side, SMALLEST_SIDE)) for side in job.shape)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        result = process.submit(measure, job, shape).result()
    if not result.error <= job.tolerance:  # written so that NaN fails too
        raise ValueError(f"the answer is off by {result.error:.1e}, over {job.tolerance:g}")
    return cells(job, shape, result)


def select(words: str) -> list[Job]:
    """Expand a comma-separated list of jobs and topics."""
    choices = TOPICS | {name: [job] for name, job in JOBS.items()}
    if unknown := [word for word in words.split(",") if word not in choices]:
        message = f"unknown: {', '.join(unknown)}. Choose from {', '.join(choices)}"
        raise argparse.ArgumentTypeError(message)
    return [job for word in words.split(",") for job in choices[word]]


def parse_options() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(prog="python -m bench.jobs", description=__doc__)
    parser.add_argument("--only", type=select, help=f"jobs, or {', '.join(TOPICS)}")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--docs", action="store_true", help="write each topic's table to docs/")
    how.add_argument("--smoke", action="store_true", help="a tenth of the rows and columns")
    return parser.parse_args()


def main() -> int:
    """Run the jobs, and return a failing status if any raised or gave a wrong answer."""
    options = parse_options()
    rows, notes, status = [], [], 0
    for job in options.only or JOBS.values():
        try:
            rows.append(run(job, shrink=10 if options.smoke else 1))
            print(f"{job.name}: {rows[-1]['result']}", flush=True)
        except MissingPeerError as peer:
            notes.append(f"Missing for {job.name}: {peer}.")
        except Exception as error:  # one broken job must not cost the others their results
            traceback.print_exc()
            notes.append(f"No result for {job.name}: {error}.")
            status = 1
    notes.append(report.machine())
    text = report.table(rows, notes) if rows else "\n".join(notes)
    print(f"\n{text}")
    for topic, jobs in TOPICS.items():
        own = [row for row in rows if JOBS[row["job"]] in jobs]
        if own and options.docs:
            report.write_section(topic, report.table(own, notes))
    return status


if __name__ == "__main__":
    sys.exit(main())
