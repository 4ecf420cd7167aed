"""The penalty at one lambda, on the coefficients of a `DenseLoss`."""

import numpy as np

from fastreg._solver.scaled_penalty import Blocks
from fastreg._types import Flags, Floats


class DensePenalty:
    """The sum over blocks of |l1 * B|, plus l2 * B**2 / 2, for B within [lower, upper].

    Arrays are (outputs, 1 + columns), with the intercepts first. A lone coefficient is a block.
    """

    def __init__(
        self, lam: float, terms: Floats, blocks: Blocks | None, n_outputs: int, intercept: bool
    ) -> None:
        reach = np.inf if intercept else 0
        by_output = terms.reshape(n_outputs, -1, 4) * [lam, lam, 1, 1]
        self.l1, self.l2, self.lower, self.upper = np.insert(
            by_output, 0, [0, 0, -reach, reach], axis=1
        ).transpose(2, 0, 1)
        self.labels = np.arange(self.l1.size).reshape(self.l1.shape)
        self.is_lone, self.is_shared = (
            np.ones(self.l1.shape, bool),
            np.zeros(self.l1.shape[1], bool),
        )
        if blocks is not None and lam > 0:
            places = self.labels[:, 1:].ravel()[blocks.members[: blocks.starts[-1]]]
            self.labels.flat[places] = places[blocks.starts[:-1]].repeat(np.diff(blocks.starts))
            self.is_lone.flat[places] = False

    def pin_shared(self) -> None:
        """For a multinomial: what all classes share changes nothing unless the penalty minds it."""
        is_idle = (self.l1 + self.l2 == 0) & np.isinf(self.lower) & np.isinf(self.upper)
        self.is_shared = is_idle.all(axis=0)
        self.lower[0, self.is_shared] = self.upper[0, self.is_shared] = 0

    def by_block(self, values: Floats) -> Floats:
        """For each coefficient, the sum over its block."""
        return np.bincount(self.labels.ravel(), values.ravel())[self.labels]

    def norms(self, values: Floats) -> Floats:
        return np.where(self.is_lone, abs(values), np.sqrt(self.by_block(values**2)))

    def radials(self, B: Floats) -> Floats:
        """Each block of l1 * B at length 1, or 0."""
        return _ratio(self.l1 * B, self.norms(self.l1 * B))

    def gradient(self, B: Floats) -> Floats:
        return self.l1 * self.radials(B) + self.l2 * B

    def value(self, B: Floats) -> float:
        return float(np.vdot(B, self.l1 * self.radials(B) + self.l2 * B / 2))

    def face(self, B: Floats) -> Flags:
        """The coefficients in which the penalty is smooth at B."""
        return ((self.l1 == 0) | (self.norms(B) > 0)) & (self.lower < B) & (self.upper > B)

    def turn(self, B: Floats, step: Floats) -> Floats:
        """The change in `radials`, to first order."""
        radials, across = self.radials(B), ~self.is_lone * self.l1 * step
        for _ in range(2):  # the second removes what rounding left of a long radial step
            across = across - radials * self.by_block(radials * across)
        return _ratio(across, self.norms(self.l1 * B))

    def root(self, B: Floats, free: Flags) -> Floats:
        """A for which A'A is the norms' Hessian in the `free` coefficients."""
        bends = (~self.is_lone * _ratio(np.ones_like(B), self.norms(self.l1 * B)))[free]
        labels, radials, curved = self.labels[free], self.radials(B)[free], bends.nonzero()[0]
        along = (labels[curved, None] == labels) * np.outer(radials[curved], radials)
        identity = curved[:, None] == np.arange(len(labels))
        return (identity - along) * (np.sqrt(bends) * self.l1[free])

    def violations(self, B: Floats, slopes: Floats) -> Floats:
        """Off the face, how far the `slopes` of descent lie beyond what the penalty can balance."""
        upwards = (slopes - np.where(B < 0, -self.l1, self.l1)) * (self.upper > B)
        downwards = (slopes + np.where(B > 0, -self.l1, self.l1)) * (self.lower < B)
        lone = upwards.clip(min=0) + downwards.clip(max=0)
        entries = self.norms(_ratio(slopes, self.l1))
        return np.where(self.is_lone, lone, slopes * (1 - 1 / entries.clip(min=1)))

    def may_violate(self, B: Floats, slopes: Floats, errors: Floats) -> Flags:
        """Off the face, where slopes that are known to within `errors` may be unbalanced."""
        outwards = np.copysign(errors, slopes)
        farthest, nearest = (self.violations(B, slopes + each) for each in (outwards, -outwards))
        return (farthest != 0) | (nearest != 0)

    def reach(self, B: Floats, step: Floats) -> tuple[Floats, Floats]:
        """The multiple of `step` at which each coefficient leaves the face, and its value then."""
        ends = np.where(step > 0, self.upper, self.lower)
        to_bound = np.where(step != 0, (ends - B) / step, np.inf)
        inwards = -self.by_block(self.radials(B) * self.l1 * step)
        to_zero = np.where(inwards > 0, self.norms(self.l1 * B) / inwards, np.inf)
        return np.minimum(to_bound, to_zero), np.where(to_zero < to_bound, 0, ends)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
