/* Linear algebra on the working set, where operands are too small or scattered for BLAS. */

INLINE double dot_inline(const double *x, const double *y, idx n) {
    vec sums[4] = {0};
    idx i = 0;
    for (; i + 4 * W <= n; i += 4 * W)
        UNROLLED(h, 4) sums[h] += AT(x + i + h * W) * AT(y + i + h * W);
    for (; i + W <= n; i += W) sums[0] += AT(x + i) * AT(y + i);
    double sum = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < n; i++) sum += x[i] * y[i];
    return sum;
}

static double dot(const double *x, const double *y, idx n) { return dot_inline(x, y, n); }

static double l1_norm(const double *x, idx n) {
    vec sums = {0};
    idx i = 0;
    for (; i + W <= n; i += W) sums += (vec)((bits)AT(x + i) & INT64_MAX);
    double sum = sum_lanes(sums);
    for (; i < n; i++) sum += __builtin_fabs(x[i]);
    return sum;
}

static void axpy(double a, const double *restrict x, double *restrict y, idx n) {
    for (idx i = 0; i < n; i++) y[i] += a * x[i];
}

static double weighted_dot(const double *x, const double *w, const double *y, idx n) {
    vec sums[4] = {0};
    idx i = 0;
    for (; i + 4 * W <= n; i += 4 * W)
        UNROLLED(h, 4) sums[h] += AT(x + i + h * W) * AT(w + i + h * W) * AT(y + i + h * W);
    for (; i + W <= n; i += W) sums[0] += AT(x + i) * AT(w + i) * AT(y + i);
    double sum = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < n; i++) sum += x[i] * w[i] * y[i];
    return sum;
}

static void weighted_axpy(double a, const double *restrict x, const double *restrict w,
                          double *restrict y, idx n) {
    for (idx i = 0; i < n; i++) y[i] += a * w[i] * x[i];
}

INLINE void dot_tile(int height, const double *const *rows, const double *v, idx n, double *out) {
    vec sums[8] = {0};
    idx i = 0;
    for (; i + W <= n; i += W) UNROLLED(r, height) sums[r] += AT(rows[r] + i) * AT(v + i);
    UNROLLED(r, height) out[r] = sum_lanes(sums[r]);
    for (; i < n; i++) UNROLLED(r, height) out[r] += rows[r][i] * v[i];
}

static void dot_rows(const double *A, idx stride, idx count, const double *v, idx n, double *out) {
    idx r = 0;
    for (; r + 8 <= count; r += 8) {
        const double *rows[8];
        UNROLLED(h, 8) rows[h] = A + (r + h) * stride;
        dot_tile(8, rows, v, n, out + r);
    }
    for (; r < count; r++) out[r] = dot_inline(A + r * stride, v, n);
}

/* out[start:stop] -= coefs @ rows[:, start:stop], for `height` rows. */
INLINE void subtract_tile(int height, const double *const *rows, const double *coefs, double *out,
                          idx start, idx stop) {
    double held[8]; /* so that a store to `out` does not force them to be read again */
    UNROLLED(r, height) held[r] = coefs[r];
    idx i = start;
    for (; i + W <= stop; i += W) {
        vec sum = AT(out + i);
        UNROLLED(r, height) sum -= held[r] * AT(rows[r] + i);
        AT(out + i) = sum;
    }
    for (; i < stop; i++) {
        double sum = out[i];
        UNROLLED(r, height) sum -= coefs[r] * rows[r][i];
        out[i] = sum;
    }
}

static void subtract_rows(const double *A, idx stride, const double *coefs, idx count, double *out,
                          idx n) {
    const double *rows[8];
    double held[8];
    int height = 0;
    for (idx r = 0; r < count; r++) {
        rows[height] = A + r * stride;
        held[height] = coefs[r];
        height += coefs[r] != 0;
        if (height == 8) {
            subtract_tile(8, rows, held, out, 0, n);
            height = 0;
        }
    }
    for (int r = 0; r < height; r++) subtract_tile(1, rows + r, held + r, out, 0, n);
}

/* Calls an inlined kernel on listed rows, in tiles of a constant height. */
#define IN_TILES(kernel, ...)                                                                      \
    for (idx r = 0, height; r < count; r += height) {                                              \
        const double *rows[6];                                                                     \
        height = count - r > 6 ? 4 : count - r;                                                    \
        for (int h = 0; h < height; h++) rows[h] = A + listed[r + h] * stride;                     \
        UNROLLED(h, 6) if (height == h + 1) kernel(h + 1, rows, __VA_ARGS__);                      \
    }

static void dot_listed(const double *A, idx stride, const idx *listed, idx count, const double *v,
                       idx n, double *out) {
    IN_TILES(dot_tile, v, n, out + r)
}

static void subtract_listed(const double *A, idx stride, const idx *listed, idx count,
                            const double *coefs, double *out, idx n) {
    IN_TILES(subtract_tile, coefs + r, out, 0, n)
}

/* Solves for b[j : j + height] of each right-hand side, and takes those out of the rest. */
INLINE void forward_tile(int height, const double *R, idx stride, idx j, idx k, double *B,
                         idx b_stride, idx count) {
    const double *rows[8];
    double inverse[8], solved[8];
    UNROLLED(r, height) {
        rows[r] = R + (j + r) * stride;
        inverse[r] = 1 / rows[r][j + r];
    }
    for (double *b = B; b < B + count * b_stride; b += b_stride) {
        UNROLLED(r, height) {
            double rest = b[j + r];
            UNROLLED(above, r) rest -= solved[above] * rows[above][j + r];
            b[j + r] = solved[r] = rest * inverse[r];
        }
        subtract_tile(height, rows, solved, b, j + height, k);
    }
}

static void solve_forward(const double *R, idx stride, idx k, double *B, idx b_stride, idx count) {
    idx j = 0;
    for (; j + 8 <= k; j += 8) forward_tile(8, R, stride, j, k, B, b_stride, count);
    for (; j < k; j++) forward_tile(1, R, stride, j, k, B, b_stride, count);
}

static void solve_backward(const double *R, idx stride, idx k, double *b) {
    const idx whole = k - k % 8;
    for (idx j = k - 1; j >= whole; j--) {
        const double *row = R + j * stride;
        double rest = b[j];
        for (idx i = k - 1; i > j; i--) rest -= row[i] * b[i];
        b[j] = rest * (1 / row[j]);
    }
    for (idx j = whole - 8; j >= 0; j -= 8) {
        const double *rows = R + j * stride;
        vec sums[8] = {0};
        double rest[8];
        for (idx i = j + 8; i < whole; i += W)
            UNROLLED(r, 8) sums[r] += AT(rows + r * stride + i) * AT(b + i);
        UNROLLED(r, 8) rest[r] = b[j + r] - sum_lanes(sums[r]);
        for (idx i = whole; i < k; i++) UNROLLED(r, 8) rest[r] -= rows[r * stride + i] * b[i];
        UNROLLED(up, 8) {
            const int r = 7 - up;
            const double solved = b[j + r] = rest[r] * (1 / rows[r * stride + j + r]);
            UNROLLED(above, r) rest[above] -= rows[above * stride + j + r] * solved;
        }
    }
}

/* Both add to the upper triangle of `out`. A tile that overhangs repeats its last line. */
static void gram_of_lines(const double *A, idx stride, idx size, idx length, double scale,
                          double *out, idx out_stride) {
    for (idx i = 0; i < size; i += 3)
        for (idx j = i; j < size; j += 4) {
            const double *a[3], *b[4];
            vec sums[3][4] = {0};
            UNROLLED(r, 3) a[r] = A + MIN(i + r, size - 1) * stride;
            UNROLLED(c, 4) b[c] = A + MIN(j + c, size - 1) * stride;
            for (idx t = 0; t < length; t += W)
                UNROLLED(c, 4) UNROLLED(r, 3) sums[r][c] += AT(a[r] + t) * AT(b[c] + t);
            UNROLLED(r, 3) UNROLLED(c, 4) if (i + r <= j + c && j + c < size)
                out[(i + r) * out_stride + j + c] += scale * sum_lanes(sums[r][c]);
        }
}

static void gram_across_lines(const double *A, idx stride, idx size, idx length, double scale,
                              double *out, idx out_stride) {
    for (idx i = 0; i < size; i += 4)
        for (idx j = i; j < size; j += 2 * W) {
            const idx top = MIN(i, size - 4), left = MIN(j, size - 2 * W);
            vec sums[4][2] = {0};
            for (const double *a = A; a < A + length * stride; a += stride)
                UNROLLED(r, 4) UNROLLED(h, 2) sums[r][h] += a[top + r] * AT(a + left + h * W);
            for (idx r = i; r < top + 4; r++)
                for (idx c = MAX(r, j); c < left + 2 * W; c++)
                    out[r * out_stride + c] += scale * ((double *)sums[r - top])[c - left];
        }
}

static int narrow_gram(const double *A, idx stride, idx size, idx length, int lines_are_variables,
                       double scale, double *out, idx out_stride) {
    if (size > 64 || (lines_are_variables ? length % W : size < 2 * W)) return 0;
    (lines_are_variables ? gram_of_lines : gram_across_lines)(A, stride, size, length, scale, out,
                                                              out_stride);
    return 1;
}

static void rotate(double c, double s, const double *restrict row, double *restrict spare,
                   double *restrict out, idx n) {
    for (idx i = 0; i < n; i++) {
        out[i] = c * row[i] + s * spare[i];
        spare[i] = c * spare[i] - s * row[i];
    }
}
