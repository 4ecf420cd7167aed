"""What a solver hands back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastreg._families.response import by_fit
from fastreg._types import Floats, Indices
from fastreg.results.factored import Factored


@dataclass
class Trace:
    """A solved path in the caller's units, from the largest lambda down."""

    columns: Indices  # those that are in any model, sorted
    values: Any  # (lambdas, outputs, columns): an array, or Factored
    intercepts: Floats  # (lambdas, outputs)
    gaps: Floats
    deviances: Floats  # (lambdas, fits): responses that are fitted separately each have their own
    null_deviance: Floats  # (fits,)
    n_iter: Indices | None = None  # (lambdas, fits), from the working-set solver alone

    def __len__(self) -> int:
        return len(self.gaps)

    def take(self, order: Indices) -> "Trace":
        """The models at these positions."""
        if isinstance(self.values, Factored):
            values = replace(self.values, gains=self.values.gains[order])
        else:
            values = self.values[order]
        return Trace(
            self.columns, values, self.intercepts[order], self.gaps[order], self.deviances[order],
            self.null_deviance, None if self.n_iter is None else self.n_iter[order],
        )  # fmt: skip

    def on(self, columns: Indices) -> "Trace":
        """The same models, stored on sorted `columns` that include those in use."""
        if len(columns) == len(self.columns) and (columns == self.columns).all():
            return replace(self, values=np.asarray(self.values))
        values, places = (
            np.zeros((*self.values.shape[:2], len(columns))),
            columns.searchsorted(self.columns),
        )
        is_kept = np.append(columns, -1)[places] == self.columns
        values[..., places[is_kept]] = np.asarray(self.values)[..., is_kept]
        return replace(self, columns=columns, values=values)

    def by_fit(self) -> list["Trace"]:
        """Of responses that were fitted separately, the trace of each."""
        values = np.asarray(self.values)
        return [
            Trace(
                self.columns, values[:, k, None], self.intercepts[:, k, None], self.gaps,
                self.deviances[:, k, None], self.null_deviance[k, None],
            )
            for k in range(values.shape[1])
        ]  # fmt: skip

    def pooled(self, n_fits: int) -> "Trace":
        """From least squares for each response, as `n_fits` fits: all of them, or one for all."""
        deviances, null = (
            by_fit("gaussian", each, n_fits) for each in (self.deviances, self.null_deviance)
        )
        return replace(self, deviances=deviances, null_deviance=null)

    def blended(self, other: "Trace", share: float) -> "Trace":
        """Each model moved this `share` of the way to the other's. Deviances are not updated."""
        if not share:
            return self
        columns = np.union1d(self.columns, other.columns)
        start, end = self.on(columns).values, other.on(columns).values
        return replace(
            self,
            columns=columns,
            values=np.where(start == end, start, (1 - share) * start + share * end),
            intercepts=(1 - share) * self.intercepts + share * other.intercepts,
            gaps=np.maximum(self.gaps, other.gaps),
        )


def one_after_another(traces: list[Trace]) -> Trace:
    """Stretches of one path, as one."""
    columns = traces[0].columns
    if any(trace.columns is not columns for trace in traces):
        columns = np.unique(np.concatenate([trace.columns for trace in traces]))
        traces = [trace.on(columns) for trace in traces]
    names = "values", "intercepts", "gaps", "deviances"
    joined = {name: np.concatenate([getattr(trace, name) for trace in traces]) for name in names}
    return replace(traces[0], **joined, n_iter=None)


def side_by_side(traces: list[Trace]) -> Trace:
    """The traces of separate responses as one, as long as the shortest."""
    if len(traces) == 1:
        return traces[0]
    length = min(map(len, traces))
    n_iters = [trace.n_iter[:length] for trace in traces if trace.n_iter is not None]
    columns = np.unique(np.concatenate([trace.columns for trace in traces]))
    return Trace(
        columns,
        np.hstack([trace.on(columns).values[:length] for trace in traces]),
        np.hstack([trace.intercepts[:length] for trace in traces]),
        np.max([trace.gaps[:length] for trace in traces], axis=0),
        np.hstack([trace.deviances[:length] for trace in traces]),
        np.hstack([trace.null_deviance for trace in traces]),
        np.hstack(n_iters) if n_iters else None,
    )
