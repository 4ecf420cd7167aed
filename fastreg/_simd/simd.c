/* The kernel table for one instruction set. The build names it through TABLE. */
#include "vector.h"

#include "algebra.h"
#include "elementary.h"
#include "passes.h"
#include "screen.h"
#include "sparse.h"

const Simd TABLE = {
    products, sparse_products, centre, gather, screen, dot, l1_norm, axpy, weighted_dot,
    weighted_axpy, dot_rows, subtract_rows, dot_listed, subtract_listed, solve_forward,
    solve_backward, narrow_gram, rotate, exponentials, logarithms,
};
