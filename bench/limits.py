"""How far each Gaussian workload stands from what the hardware allows its passes and products."""

import argparse
import timeit
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import fastreg
from bench import report
from bench.workloads import SUITES, WORKLOADS, Problem
from fastreg._design.base import Design
from fastreg._design.dense import DenseDesign
from fastreg._solver.store import Store


def best_seconds(call: Callable[[], Any]) -> float:
    """Return the best of the repeats that fill about a second."""
    once = timeit.timeit(call, number=1)
    return min(timeit.repeat(call, number=1, repeat=3 + int(1 / once)))


def count_work(fit: Callable[[], Any]) -> Counter:
    """Count a fit's passes over X, and the multiply-adds of its Gram matrices."""
    counts: Counter = Counter()

    def counting(owner: type, name: str, work_of: Callable[..., dict]) -> Any:
        original = getattr(owner, name)

        def counted(*arguments: Any) -> Any:
            counts.update(work_of(*arguments))
            return original(*arguments)

        return patch.object(owner, name, counted)

    with (
        counting(Design, "scan", lambda *_: {"passes": 1}),
        counting(Store, "_cross", lambda store, fresh, _: {"products": store.Z.size * len(fresh)}),
        counting(
            DenseDesign,
            "scatters",
            lambda design, *_: {"passes": 1, "products": design.n_values * design.shape[1] / 2},
        ),
    ):
        fit()
    return counts


def cells(problem: Problem, products_per_second: float) -> dict[str, str]:
    """Return a row of the table, by heading."""
    X, y = problem.X, problem.y[0]
    fit = partial(fastreg.lasso_path, X, y, lambdas=problem.lambdas, standardize=False)
    one_pass = best_seconds(lambda: X.T @ y)
    counts, seconds = count_work(fit), best_seconds(fit)
    reading, crossing = counts["passes"] * one_pass, counts["products"] / products_per_second
    return {
        "workload": problem.name,
        "passes": str(counts["passes"]),
        "passes, ms": f"{1e3 * reading:.3g}",
        "Gram, ms": f"{1e3 * crossing:.3g}",
        "fastreg, ms": f"{1e3 * seconds:.3g}",
        "over the limit": report.times(seconds / (reading + crossing)),
    }


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(prog="python -m bench.limits", description=__doc__)
    parser.add_argument("--docs", action="store_true", help="write the table to docs/")
    writes_docs = parser.parse_args().docs
    A = np.ones((4000, 1000))
    rate = A.size * A.shape[1] / 2 / best_seconds(lambda: A.T @ A)
    problems = (WORKLOADS[name].load(name) for name in [*SUITES["ten"], "tall"])
    rows = [cells(problem, rate) for problem in problems if problem is not None]
    notes = [f"`dsyrk` does {rate / 1e9:.0f} billion multiply-adds a second.", report.machine()]
    print(text := report.table(rows, notes))
    if writes_docs:
        report.write_section("limits", text)


if __name__ == "__main__":
    main()
