from libc.stdint cimport int32_t


cdef extern from "simd.h" nogil:
    ctypedef Py_ssize_t idx

    ctypedef enum Kind:
        FLOAT64, FLOAT32, INT8, UINT8

    ctypedef struct Block:
        const char *data
        idx n_rows, n_columns, stride
        Kind kind
        bint by_column

    ctypedef struct SparseBlock:
        const double *values
        const int32_t *rows
        const idx *starts
        idx n_columns

    enum:
        VIOLATOR

    ctypedef struct Screen:
        const double *products
        const double *mix
        const double *lambdas
        const double *margins
        idx rank, n_lambdas, n_columns, stride, anchor
        double reach, next_lambda
        const double *inverse_spread
        const double *up
        const double *down
        const double *outside
        double *worst
        double *priority

    ctypedef struct Simd:
        void (*products)(
            const Block *, const double *, const double *, idx, idx, bint, double *, idx
        ) noexcept nogil
        void (*sparse_products)(
            const SparseBlock *, const double *, idx, idx, bint, double *, idx
        ) noexcept nogil
        void (*centre)(
            const Block *, const idx *, const double *, const double *, double *, idx
        ) noexcept nogil
        void (*gather)(
            const Block *, const idx *, idx, const double *, const double *, const double *,
            double *, idx,
        ) noexcept nogil
        void (*screen)(const Screen *) noexcept nogil
        double (*dot)(const double *, const double *, idx) noexcept nogil
        double (*l1_norm)(const double *, idx) noexcept nogil
        void (*axpy)(double, const double *, double *, idx) noexcept nogil
        double (*weighted_dot)(const double *, const double *, const double *, idx) noexcept nogil
        void (*weighted_axpy)(double, const double *, const double *, double *, idx) noexcept nogil
        void (*dot_rows)(const double *, idx, idx, const double *, idx, double *) noexcept nogil
        void (*subtract_rows)(
            const double *, idx, const double *, idx, double *, idx
        ) noexcept nogil
        void (*dot_listed)(
            const double *, idx, const idx *, idx, const double *, idx, double *
        ) noexcept nogil
        void (*subtract_listed)(
            const double *, idx, const idx *, idx, const double *, double *, idx
        ) noexcept nogil
        void (*solve_forward)(const double *, idx, idx, double *, idx, idx) noexcept nogil
        void (*solve_backward)(const double *, idx, idx, double *) noexcept nogil
        bint (*narrow_gram)(
            const double *, idx, idx, idx, bint, double, double *, idx
        ) noexcept nogil
        void (*rotate)(double, double, const double *, double *, double *, idx) noexcept nogil
        void (*exponentials)(double *, idx) noexcept nogil
        void (*logarithms)(double *, idx) noexcept nogil


# The kernels in use, documented in simd.h.
cdef const Simd *simd

cpdef object aligned_rows(idx n_rows, idx length)

# BLAS on row-major matrices with row strides.
cdef void add_gram(
    const double *A, idx size, idx length, idx stride, bint lines_are_variables, double scale,
    double *out, idx out_stride,
) noexcept nogil
cdef void rough_gram(
    const float *A, idx size, idx length, idx stride, float *out, idx out_stride
) noexcept nogil
cdef void solve_forward_blocked(
    const double *R, idx stride, idx k, double *B, idx b_stride, idx count
) noexcept nogil
cdef bint factor_in_place(double *A, idx size, idx stride, bint invert) noexcept nogil
cdef bint diagonalize(double *A, idx size, double *values, double *work) noexcept nogil


cdef inline idx row_stride(const double[:, :] matrix) noexcept nogil:
    return max(matrix.strides[0] // <idx>sizeof(double), matrix.shape[1])
