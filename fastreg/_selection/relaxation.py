"""The relaxed lasso: each model blended with the unpenalized fit on its support."""

from dataclasses import replace

from fastreg._methods.base import Fitter
from fastreg._problem.options import Options
from fastreg._problem.problem import Problem
from fastreg._selection.held_out import HeldOut
from fastreg._selection.metrics import Metric
from fastreg._solver.trace import Trace
from fastreg._solver.unpenalized import refit


def shares_to_try(options: Options) -> list[float]:
    """The refit's share of the blend."""
    is_chosen = options.relax and not isinstance(options.relax, float) and options.cv is not None
    return [0.0, 0.25, 0.5, 0.75, 1.0] if is_chosen else [float(options.relax)]


def blends(fitter: Fitter, trace: Trace, shares: list[float]) -> list[Trace]:
    """Where a blend needs a refit that does not exist, its gap is inf."""
    if not any(shares):
        return [trace]
    unpenalized = refit(fitter.sample, trace, fitter.team)
    return [trace.blended(unpenalized, share) for share in shares]


def with_deviances(blend: Trace, problem: Problem) -> Trace:
    rows = HeldOut.of(problem, problem.weights.nonzero()[0])
    return replace(blend, deviances=rows.scores(blend, Metric(problem, "deviance")))
