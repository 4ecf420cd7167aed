"""From each earlier saved format to the next."""

from typing import Any

import numpy as np

from fastreg._types import Floats


def uncached(attributes: dict[str, Any]) -> dict[str, Any]:
    """A pickle of format 1 holds all of an object's attributes, and so its cached properties."""
    cached = "coef", "coefs", "sparse_coefs", "_degrees_by_fit"
    return {name: value for name, value in attributes.items() if name not in cached}


def from_format_1(record: str, fields: dict[str, Any]) -> dict[str, Any]:
    if record == "Path" and isinstance(support := fields.get("degrees"), RidgedSupport):
        lambdas, shape = fields["lambdas"], fields["deviances"].shape
        values = fields["values"]
        models = zip(values if values.ndim == 3 else values[:, None], lambdas, strict=True)
        degrees = np.array([[support.degrees(own, lam) for own in each] for each, lam in models])
        return fields | {"degrees": degrees.reshape(*shape, -1).sum(axis=2)}
    return fields


class RidgedSupport:
    """What format 1 kept in place of the degrees of freedom, given a ridge term or bounds."""

    def __init__(
        self, gram: Floats | None, curvatures: Floats, bounds: Floats | None, relax: float
    ) -> None:
        self.gram, self.curvatures, self.bounds, self.relax = gram, curvatures, bounds, relax

    def degrees(self, coefs: Floats, lam: float) -> float:
        is_free = coefs != 0
        if self.bounds is not None:
            is_free &= (abs(coefs - self.bounds) > 1e-12 * abs(coefs)).all(axis=0)
        used = is_free.nonzero()[0]
        if self.gram is None:
            return float(len(used))
        gram, ridge = self.gram[used[:, None], used], lam * self.curvatures[used]
        ridged = np.linalg.solve(gram + np.diag(ridge + 1e-12), gram).trace()
        return float((1 - self.relax) * ridged + self.relax * len(used))
