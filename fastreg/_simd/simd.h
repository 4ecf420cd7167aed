/* The kernels of simd.c. Matrices are row-major with a row stride, unless a Block says otherwise. */
#ifndef FASTREG_SIMD_H
#define FASTREG_SIMD_H

#include <stddef.h>
#include <stdint.h>

typedef ptrdiff_t idx;

typedef enum { FLOAT64, FLOAT32, INT8, UINT8 } Kind;

/* Part of the caller's X, in place: contiguous lines (columns or rows) `stride` bytes apart. */
typedef struct {
    const char *data;
    idx n_rows, n_columns, stride;
    Kind kind;
    int by_column;
} Block;

/* Columns of a CSC matrix. */
typedef struct {
    const double *values;
    const int32_t *rows;
    const idx *starts;
    idx n_columns;
} SparseBlock;

/* The scores of a run of columns against a block of lambdas; see screen.pyx. */
enum { VIOLATOR = 1000 };
typedef struct {
    const double *products, *mix, *lambdas, *margins;
    idx rank, n_lambdas, n_columns, stride, anchor;
    double reach, next_lambda;
    const double *inverse_spread, *up, *down, *outside;
    double *worst, *priority;
} Screen;

typedef struct {
    /* out = V @ (X - shift). With `square`, the first row is V[0] @ (X - shift)**2. */
    void (*products)(const Block *X, const double *shift, const double *V, idx n_vectors,
                     idx v_stride, int square, double *out, idx out_stride);
    /* The same for sparse X and no shift, from V's transpose with rows padded to multiples of 4. */
    void (*sparse_products)(const SparseBlock *X, const double *Vt, idx n_vectors, idx v_stride,
                            int square, double *out, idx out_stride);
    /* out = (X[rows] - shift) * row_scale[:, None], in X's own order. Null `rows` are all. */
    void (*centre)(const Block *X, const idx *rows, const double *shift, const double *row_scale,
                   double *out, idx out_stride);
    /* out = ((X - center) * scale)[:, columns].T * row_scale */
    void (*gather)(const Block *X, const idx *columns, idx count, const double *center,
                   const double *scale, const double *row_scale, double *out, idx out_stride);
    /* Each lambda's worst violation outside the working set, and each column's claim to join. */
    void (*screen)(const Screen *task);
    double (*dot)(const double *x, const double *y, idx n);
    double (*l1_norm)(const double *x, idx n);
    /* y += a * x */
    void (*axpy)(double a, const double *x, double *y, idx n);
    /* The same two, with x * w in place of x. */
    double (*weighted_dot)(const double *x, const double *w, const double *y, idx n);
    void (*weighted_axpy)(double a, const double *x, const double *w, double *y, idx n);
    /* out = A[:count, :n] @ v */
    void (*dot_rows)(const double *A, idx stride, idx count, const double *v, idx n, double *out);
    /* out -= coefs @ A[:count, :n], skipping the rows whose coefficient is 0. */
    void (*subtract_rows)(const double *A, idx stride, const double *coefs, idx count,
                          double *out, idx n);
    /* The same two on A[listed]. */
    void (*dot_listed)(const double *A, idx stride, const idx *listed, idx count, const double *v,
                       idx n, double *out);
    void (*subtract_listed)(const double *A, idx stride, const idx *listed, idx count,
                            const double *coefs, double *out, idx n);
    /* B = B @ inv(R) and b = inv(R) @ b, for R upper triangular, k x k. */
    void (*solve_forward)(const double *R, idx stride, idx k, double *B, idx b_stride, idx count);
    void (*solve_backward)(const double *R, idx stride, idx k, double *b);
    /* `add_gram` for a few variables, where BLAS is slow. Returns 0 for a shape that it leaves. */
    int (*narrow_gram)(const double *A, idx stride, idx size, idx length, int lines_are_variables,
                       double scale, double *out, idx out_stride);
    /* out, spare = c * row + s * spare, c * spare - s * row */
    void (*rotate)(double c, double s, const double *row, double *spare, double *out, idx n);
    /* In place: exp of x held within 700 of 0, and log of a positive, normal x. */
    void (*exponentials)(double *x, idx n);
    void (*logarithms)(double *x, idx n);
} Simd;

extern const Simd simd_baseline;

#ifdef __x86_64__
extern const Simd simd_avx2, simd_avx512;
#define HAS(feature) __builtin_cpu_supports(feature)
#define SIMD_AVX2 (HAS("avx2") && HAS("fma") ? &simd_avx2 : NULL)
#define SIMD_AVX512 (HAS("avx512f") && HAS("avx512dq") && HAS("avx512vl") ? &simd_avx512 : NULL)
#else
#define SIMD_AVX2 NULL
#define SIMD_AVX512 NULL
#endif

#endif
