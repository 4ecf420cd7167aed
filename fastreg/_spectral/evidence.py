"""The marginal likelihood of ridge's Gaussian model, as a function of its two variances."""

import numpy as np

from fastreg._spectral.spectrum import Spectrum
from fastreg._types import Floats

# Lambda is searched for to this factor beyond the values at which anything changes.
REACH = 1e12
# A Gram matrix gives the residual by subtraction: below this share of y, too few digits are left.
NEARLY_EXACT = 1e-7


class Evidence:
    """For one response and `count` observations, so that lambda = noise / (count * prior)."""

    def __init__(self, spectrum: Spectrum, count: float) -> None:
        self.y_squares = spectrum.sample.moments.y_squares[0]
        spectrum.resolve(0.0)
        self.count, self.degrees = count, count - spectrum.sample.problem.options.intercept
        is_tall = spectrum.sample.moments.gram is not None
        if is_tall and not spectrum.is_exact and spectrum.rest[0] < NEARLY_EXACT * self.y_squares:
            spectrum.make_exact()
        self.eigenvalues, self.squares = spectrum.eigenvalues, spectrum.projections[0] ** 2
        self.rest = spectrum.rest[0]

    def _misfit(self, lambdas: Floats) -> Floats:
        """The residual sum of squares plus the penalty, at ridge's fit."""
        unfitted = 1 / (1 + self.eigenvalues / lambdas[..., None])
        return self.count * (self.rest + unfitted @ self.squares)

    def log_density(self, lambdas: Floats, noise: Floats) -> Floats:
        narrowing = np.log1p(self.eigenvalues / lambdas[..., None]).sum(axis=-1)
        spread = self.degrees * np.log(2 * np.pi * noise)
        return -(spread + narrowing + self._misfit(lambdas) / noise) / 2

    def maximize(self, noise_var: float | None, prior_var: float | None) -> tuple[float, float]:
        """Both variances, where those that are None maximize the evidence."""
        if noise_var is not None and prior_var is not None:
            return noise_var, prior_var
        if noise_var is None and not (self.degrees > 0 and self.y_squares > 0):
            raise ValueError(
                "noise_var can be estimated only from a y that varies, over more than one "
                "observation (a sample_weight counts as that many): give noise_var"
            )
        landmarks = self.eigenvalues if len(self.eigenvalues) else np.ones(1)
        if prior_var is not None:
            landmarks = np.append(landmarks, self.y_squares / (self.count * prior_var))
        elif self.y_squares and (noise := noise_var or self.rest):
            landmarks = np.append(landmarks, noise / (self.count * self.y_squares) * landmarks)

        def noise_at(lambdas: Floats) -> Floats:
            if noise_var is not None:
                return np.full(len(lambdas), noise_var)
            if prior_var is not None:
                return self.count * prior_var * lambdas
            return self._misfit(lambdas) / self.degrees

        # There may be several peaks, so a grid finds the highest, and finer grids close in on it.
        low, high = np.log(landmarks.min()) - np.log(REACH), np.log(landmarks.max()) + np.log(REACH)
        for size in 257, 65, 65:
            logs, spacing = np.linspace(low, high, size, retstep=True)
            heights = self.log_density(np.exp(logs), noise_at(np.exp(logs)))
            best = int(np.clip(np.nanargmax(heights), 1, size - 2))
            low, high = logs[best - 1], logs[best + 1]
        # The top of a parabola, as the peak is too flat to be placed by comparing heights.
        before, after = heights[best] - heights[[best - 1, best + 1]]
        shift = (before - after) / (before + after) / 2 if min(before, after) > 0 else 0
        lam = np.exp(logs[best] + spacing * shift)
        noise = float(noise_at(np.array([lam]))[0])
        return noise, prior_var or float(noise / (self.count * lam))
