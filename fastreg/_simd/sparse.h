/* Products of sparse columns with vectors that are interleaved, so that one entry meets them all. */

typedef double loose_quad __attribute__((vector_size(32), aligned(8), may_alias));

INLINE void sparse_tile(int width, int square, const SparseBlock *X, const double *Vt, idx v_stride,
                        idx n_vectors, double *out, idx out_stride) {
    for (idx j = 0; j < X->n_columns; j++) {
        quad sums[4] = {0};
        for (idx e = X->starts[j]; e < X->starts[j + 1]; e++) {
            const double x = X->values[e];
            const loose_quad *row = (const loose_quad *)(Vt + X->rows[e] * v_stride);
            if (square) sums[0] += row[0] * x * (quad){x, 1, 1, 1};
            else UNROLLED(h, width) sums[h] += row[h] * x;
        }
        UNROLLED(v, 4 * width) if (v < n_vectors) out[v * out_stride + j] = sums[v / 4][v % 4];
    }
}

static void sparse_products(const SparseBlock *X, const double *Vt, idx n_vectors, idx v_stride,
                            int square, double *out, idx out_stride) {
#define TILE(width, square)                                                                        \
    sparse_tile(width, square, X, Vt + v, v_stride, n_vectors - v, out + v * out_stride, out_stride)
    idx v = 0;
    if (square) TILE(1, 1), v = 4;
    for (; v < n_vectors; v += 16) switch ((n_vectors - v + 3) / 4) {
        case 1: TILE(1, 0); break;
        case 2: TILE(2, 0); break;
        case 3: TILE(3, 0); break;
        default: TILE(4, 0);
        }
#undef TILE
}
