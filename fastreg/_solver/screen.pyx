"""The optimality check of a panel of columns against a block of lambdas."""

from fastreg._simd.kernels cimport Screen, idx, row_stride, simd

import numpy as np


def screen(
    const double[:, :] products, const double[::1] lambdas, const double[::1] noise,
    double next_lambda, const double[::1] inverse_spread, const double[::1] up,
    const double[::1] down, const double[::1] outside,
):
    """Returns each lambda's worst violation by an outside column, and each column's priority.

    A violation is a larger lambda at which a column would enter already; 0 means that there is
    none. A priority is above 1 if the column is forecast to enter by `next_lambda`. `up` and
    `down` are 1 / L1 weight, or 0 where a bound forbids that direction.
    """
    cdef idx last = lambdas.shape[0] - 1, anchor = last // 2
    cdef double span = lambdas[last] - lambdas[anchor]
    result = np.empty(last + 1), np.empty(products.shape[1])
    cdef double[::1] worst = result[0], priority = result[1]
    cdef Screen task = Screen(
        &products[0, 0], &lambdas[0], &noise[0], last + 1, products.shape[1], row_stride(products),
        anchor, min((next_lambda - lambdas[last]) / span, 4) if span < 0 else 0, next_lambda,
        &inverse_spread[0], &up[0], &down[0], &outside[0], &worst[0], &priority[0],
    )
    with nogil:
        simd.screen(&task)
    return result
