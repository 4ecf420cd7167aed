"""Ridge paths: in closed form where there is one and X can be factored, or else iteratively."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fastreg._design.dense import DenseDesign
from fastreg._methods.base import Fitter, Method
from fastreg._methods.degrees import degrees_of_freedom
from fastreg._methods.elastic_net import ElasticNet
from fastreg._problem.grid import geometric_grid
from fastreg._problem.problem import Problem
from fastreg._solver.certificate import certified
from fastreg._solver.factorization import ROUNDING
from fastreg._solver.refinement import refined
from fastreg._solver.sample import Sample, summarize
from fastreg._solver.scaled_penalty import ScaledPenalty
from fastreg._solver.trace import Trace, side_by_side
from fastreg._solver.walk import WarmStart
from fastreg._spectral.dual import DualSpectrum
from fastreg._spectral.iterative import IterativeRidge
from fastreg._spectral.leave_one_out import LeaveOneOut
from fastreg._spectral.primal import PrimalSpectrum
from fastreg._spectral.spectrum import WORST_CONDITION, Spectrum, rounded_sizes
from fastreg._threads import Team
from fastreg._types import EPSILON, Floats
from fastreg._warnings import NoFiniteOptimum

# The longest short side of a sparse X that is factored: by choice, and if only that will do.
SMALL_ENOUGH, LARGEST_FACTORED = 2_000, 12_000
# The grid reaches this factor beyond each end of the spectrum.
MARGIN = 100


def decompose(sample: Sample, team: Team) -> Spectrum:
    return (DualSpectrum if sample.moments.gram is None else PrimalSpectrum)(sample, team)


def is_iterative(problem: Problem) -> bool:
    design, short_side = problem.design, min(problem.design.shape)
    if not design.is_sparse or short_side <= SMALL_ENOUGH or short_side**2 <= design.n_values:
        return False
    if not problem.options.leaves_one_out:
        return True
    refuse_if_too_large_to_factor(problem, "cv='loo'", "Use cv=10")
    return False


def refuse_if_too_large_to_factor(problem: Problem, caller: str, remedy: str) -> None:
    design = problem.design
    if design.is_sparse and min(design.shape) > max(LARGEST_FACTORED, design.n_values**0.5):
        raise ValueError(
            f"{caller} factors X, which for a sparse X needs at most {LARGEST_FACTORED} rows or at "
            f"most that many columns, not {design.shape}. {remedy}"
        )


def _is_primal(problem: Problem) -> bool:
    return problem.design.shape[1] < problem.n_rows and not is_iterative(problem)


def _is_worth_rotating(problem: Problem) -> bool:
    design, options, n = problem.design, problem.options, problem.design.shape[0]
    is_plain = problem.bounds is None and (problem.factors is None or problem.factors.all())
    # The kernel matrix costs as much as n / 40 sweeps, and a lambda takes about ten.
    n_sweeps = 10 * (options.n_lambdas if options.lambdas is None else 2 + len(options.lambdas))
    is_cheaper = 4 * n * n < design.n_values and n < 40 * n_sweeps
    return bool(is_plain and is_cheaper and options.solver == "auto" and not is_iterative(problem))


def ridge_method(problem: Problem, only_a_model: bool = False) -> Method:
    if problem.options.max_features is not None or problem.options.relax:
        raise ValueError("ridge uses every column, so it takes neither max_features nor relax")
    if not problem.is_gaussian:
        return Method(False, RotatedRidge if _is_worth_rotating(problem) else SweptRidge)
    wants_gram = _is_primal(problem)
    if problem.bounds is not None or problem.options.solver != "auto":
        return Method(wants_gram, SweptRidge)
    return Method(wants_gram, SingleRidge if only_a_model else Ridge)


def _objectives(penalty: ScaledPenalty, lambdas: Floats, trace: Trace, losses: Floats) -> Floats:
    ridges = (penalty.weights * penalty.units * penalty.moments.spread**2)[trace.columns]
    return losses + lambdas / 2 * np.einsum("lkj,lkj,j->l", trace.values, trace.values, ridges)


class Ridge(Fitter):
    l1_ratio = 0.0

    @cached_property
    def engine(self) -> Spectrum | IterativeRidge:
        if is_iterative(self.problem):
            return IterativeRidge(self.sample, self.team)
        return decompose(self.sample, self.team)

    def _span(self) -> tuple[float, float]:
        """The largest eigenvalue, and the smallest that is not 0."""
        if isinstance(self.engine, IterativeRidge):
            largest = self.engine.largest_eigenvalue()
            return largest, largest / MARGIN
        spectrum = self.engine
        spectrum.resolve()
        if spectrum.rank:
            spectrum.resolve(spectrum.eigenvalues[spectrum.rank - 1] / MARGIN)
        resolved = spectrum.eigenvalues[: spectrum.rank]
        return (resolved[0], resolved[-1]) if len(resolved) else (0, 0)

    def grid(self) -> Floats:
        largest, smallest = self._span()
        ratio = self.options.lambda_min_ratio or (smallest or 1) / (largest or 1) / MARGIN**2
        return geometric_grid(MARGIN * (largest or 1), ratio, self.options.n_lambdas)

    def solve(self, lambdas: Floats, warm: WarmStart | None = None) -> Trace:
        trace, is_iterated = self.engine.ridge(lambdas), isinstance(self.engine, IterativeRidge)
        is_open = trace.gaps > self.options.tol
        if is_iterated or is_open.any():
            penalty, parts = (
                ScaledPenalty(self.problem, self.sample.for_response(0).moments, 0.0),
                [],
            )
            for k, part in enumerate(trace.by_fit()):
                own = self.sample.for_response(k), penalty, lambdas, part
                if isinstance(self.engine, IterativeRidge):
                    objectives = _objectives(penalty, lambdas, part, part.deviances[:, 0] / 2)
                    noise = self.engine.noise(lambdas) * (own[0].y_norm or 1)
                    is_cut_short = is_open & (lambdas > 0)
                    parts.append(certified(*own, objectives, self.team, is_cut_short, noise))
                else:
                    parts.append(refined(*own, is_open.nonzero()[0], self.team))
            trace = side_by_side(parts)
        return trace.pooled(self.problem.n_fits)

    def leave_one_out(self, lambdas: Floats) -> LeaveOneOut:
        assert isinstance(self.engine, Spectrum)
        return LeaveOneOut(self.engine, lambdas)

    def describe(self, trace: Trace, lambdas: Floats) -> dict[str, Any]:
        if isinstance(self.engine, IterativeRidge):
            return {"degrees": degrees_of_freedom(self.sample, 0.0, trace, self.team)}
        resolved = self.engine.eigenvalues[: self.engine.rank]
        shrinkage = resolved / (resolved + lambdas[:, None])
        return {
            "singular_values": np.sqrt(self.problem.n_rows * resolved),
            "shrinkage": shrinkage,
            "degrees": shrinkage.sum(axis=1) + self.engine.free_projections.shape[1],
        }


class SingleRidge(Ridge):
    """For a Model alone, which needs no spectrum: Cholesky, where that is accurate."""

    def solve(self, lambdas: Floats, warm: WarmStart | None = None) -> Trace:
        moments = self.sample.moments
        coefs = self.engine.by_cholesky(lambdas[0]) if isinstance(self.engine, Spectrum) else None
        if coefs is None:
            return super().solve(lambdas)
        intercepts = moments.y_center - coefs @ moments.center
        unknown = np.full((1, len(coefs)), np.nan)
        columns = np.arange(coefs.shape[1])
        trace = Trace(columns, coefs[None], intercepts[None], np.zeros(1), unknown, unknown[0])
        if lambdas[0] == 0 and moments.gram is None:  # a kernel of full rank fits every row
            return trace
        sizes = (
            rounded_sizes(trace, moments)[0] + WORST_CONDITION**0.5 * abs(coefs) @ moments.spread
        )
        explained = np.vecdot(coefs * moments.spread, moments.correlations)
        least = (moments.y_squares * (1 - ROUNDING * WORST_CONDITION) - explained) / 2
        gap = np.where(least > 0, (ROUNDING * sizes) ** 2 / least, sizes > 0).max()
        trace.gaps[0] = gap * (gap > EPSILON)
        return trace if trace.gaps[0] <= self.options.tol else super().solve(lambdas)


class SweptRidge(ElasticNet):
    """Ridge by the elastic net's solver, for what has no closed form."""

    def __init__(self, sample: Sample, team: Team) -> None:
        super().__init__(sample, team, 0.0)

    def grid(self) -> Floats:
        family, weights, curvature = self.problem.family, self.sample.weights, 1.0
        if not self.problem.is_gaussian:
            means = family.reachable(self.problem.Y, weights) @ weights
            curvature = family.terms(family.link(means))[1].mean()
        return curvature * self._least_squares().grid()

    def _least_squares(self) -> Ridge:
        lacks_gram = self.sample.moments.gram is None and _is_primal(self.problem)
        return Ridge(self.sample.with_gram(self.team) if lacks_gram else self.sample, self.team)


class RotatedRidge(SweptRidge):
    """For another family on a wide X: its n principal components give the same fits."""

    def __init__(self, sample: Sample, team: Team) -> None:
        super().__init__(sample, team)
        self.spectrum, self.shares_passes = DualSpectrum(sample, team), False
        self._rotated: tuple[SweptRidge, Trace, Floats] | None = None

    def _least_squares(self) -> Ridge:
        ridge = Ridge(self.sample, self.team)
        ridge.engine = self.spectrum
        return ridge

    def solve(self, lambdas: Floats, warm: WarmStart | None = None) -> Trace:
        self._rotated, problem = None, self.problem
        self.spectrum.resolve(lambdas[-1] / problem.family.largest_curvature(problem.Y))
        if not self.spectrum.rank:
            return super().solve(lambdas)
        fitter = SweptRidge(self._components(), self.team)
        try:
            rotated = fitter.solve(lambdas)
        except NoFiniteOptimum as error:  # each component is made of all the columns
            separation = error.separation._replace(columns=self.spectrum.columns)
            if self.sample.separations is None:
                raise separation.error(problem, "at lambda 0") from None
            return super().solve(lambdas)
        trace = self._rotated_back(rotated, lambdas)
        if not (trace.gaps <= np.maximum(self.options.tol, 2 * rotated.gaps)).all():
            return super().solve(lambdas)
        self._rotated = fitter, rotated, lambdas
        return trace

    def _components(self) -> Sample:
        sample, spectrum, roots = self.sample, self.spectrum, self.sample.root_weights
        X = (spectrum.left * np.sqrt(spectrum.eigenvalues)[:, None] / np.where(roots, roots, 1)).T
        options = replace(self.options, standardize=False)
        problem = replace(
            self.problem, design=DenseDesign(X), names=None, factors=None, options=options
        )
        return summarize(problem, sample.weights, False, self.team)

    def _rotated_back(self, trace: Trace, lambdas: Floats) -> Trace:
        sample, spectrum, problem = self.sample, self.spectrum, self.problem
        sigma = np.sqrt(spectrum.eigenvalues)
        coefs = trace.on(np.arange(len(sigma))).values
        loadings = np.concatenate(coefs) / sigma
        values = spectrum.coefs(loadings, loadings[:, :0]).reshape(*coefs.shape[:2], -1)
        intercepts = trace.intercepts - values @ sample.moments.center
        trace = replace(
            trace, columns=np.arange(values.shape[2]), values=values, intercepts=intercepts
        )
        # The rotation errs in proportion to the largest column.
        curvature = problem.family.largest_curvature(problem.Y)
        sizes = sigma[0] ** 2 * np.linalg.norm(coefs / sigma, axis=(1, 2))
        sizes += rounded_sizes(trace, sample.moments).sum(axis=1)
        softness = 1 / (lambdas + curvature * spectrum.least_eigenvalue)
        errors = ROUNDING * (curvature**0.5 * sizes + sigma[0] * sample.y_norm * np.sqrt(softness))
        objectives = trace.deviances.min(axis=1) + lambdas * np.vecdot(coefs, coefs).min(axis=1)
        shares = errors / np.sqrt(np.maximum(objectives / 2, sample.resolution))
        trace.gaps = np.fmin((np.sqrt(trace.gaps) + shares) ** 2, 1)
        return trace

    def describe(self, trace: Trace, lambdas: Floats) -> dict[str, Any]:
        if self._rotated is None:
            return super().describe(trace, lambdas)
        fitter, rotated, solved = self._rotated  # the same hat matrix, from far fewer columns
        return fitter.describe(rotated.take((-solved).searchsorted(-lambdas)), lambdas)

    def solve_others(self, others: list[Any], lambdas: Floats) -> list[Trace]:
        return Fitter.solve_others(self, others, lambdas)
