/* Kernels that read the caller's X: fused conversion, centring and products at memory speed. */

/* Tile shapes that fill the registers: 32 of them with AVX-512, 16 otherwise. */
enum { TILE_COLUMNS = W == 8 ? 4 : 2, TILE_VECTORS = 4, TILE_ROWS = W == 8 ? 8 : 4 };
/* Runs short enough that V, or the sums, stay in cache. */
enum { ROW_RUN = 1024, COLUMN_RUN = 256 };

typedef struct {
    const Block *X;
    const double *shift, *V;
    idx n_vectors, v_stride;
    double *out;
    idx out_stride;
} Products;

/* The edges that no vector covers. */
static void scalar_products(const Products *p, idx first_column, int square) {
    const Block *X = p->X;
    for (idx i = 0; i < X->n_rows; i++)
        for (idx j = first_column; j < X->n_columns; j++) {
            idx line = X->by_column ? j : i, position = X->by_column ? i : j;
            double x = load_one(X->kind, X->data + line * X->stride, position) - p->shift[j];
            for (idx v = 0; v < p->n_vectors; v++)
                p->out[v * p->out_stride + j] +=
                    p->V[v * p->v_stride + i] * (square && v == 0 ? x * x : x);
        }
}

/* Rows [start, stop) of a few columns from j against a few vectors from v. */
INLINE void column_tile(Kind kind, const Products *p, idx start, idx stop, idx j, idx v,
                        int square) {
    const Block *X = p->X;
    const char *column[TILE_COLUMNS];
    const double *vector[TILE_VECTORS];
    double shift[TILE_COLUMNS];
    vec sums[TILE_COLUMNS][TILE_VECTORS] = {0};
    /* A tile that overhangs repeats its last line, and drops the surplus sums. */
    UNROLLED(c, TILE_COLUMNS) {
        column[c] = X->data + MIN(j + c, X->n_columns - 1) * X->stride;
        shift[c] = p->shift[MIN(j + c, X->n_columns - 1)];
    }
    UNROLLED(t, TILE_VECTORS) vector[t] = p->V + MIN(v + t, p->n_vectors - 1) * p->v_stride;
    /* Successive tiles over these columns take turns to fetch the next columns from memory. */
    const char *ahead = X->data + (j + TILE_COLUMNS + v / 2 % TILE_COLUMNS) * X->stride;

#define ACCUMULATE(i, mask)                                                                        \
    UNROLLED(c, TILE_COLUMNS) {                                                                    \
        vec x = (load(kind, column[c], i) - shift[c]) * mask;                                      \
        UNROLLED(t, TILE_VECTORS) {                                                                \
            if (square && t == 0) sums[c][t] += x * AT(vector[t] + i) * x;                         \
            else sums[c][t] += x * AT(vector[t] + i);                                              \
        }                                                                                          \
    }
    idx i = start;
    for (; i + W <= stop; i += W) {
        __builtin_prefetch(ahead + i * item_size(kind), 0, 2);
        __builtin_prefetch(ahead + i * item_size(kind) + X->stride, 0, 2);
        ACCUMULATE(i, 1.0)
    }
    if (i < stop) ACCUMULATE(stop - W, last_lanes(stop - i))
#undef ACCUMULATE

    UNROLLED(t, TILE_VECTORS) UNROLLED(c, TILE_COLUMNS)
        if (v + t < p->n_vectors && j + c < X->n_columns)
            p->out[(v + t) * p->out_stride + j + c] += sum_lanes(sums[c][t]);
}

INLINE void column_products(Kind kind, const Products *p, int square) {
    for (idx start = 0; start < p->X->n_rows; start += ROW_RUN) {
        idx stop = MIN(start + ROW_RUN, p->X->n_rows);
        for (idx j = 0; j < p->X->n_columns; j += TILE_COLUMNS) {
            if (square) column_tile(kind, p, start, stop, j, 0, 1);
            for (idx v = square ? TILE_VECTORS : 0; v < p->n_vectors; v += TILE_VECTORS)
                column_tile(kind, p, start, stop, j, v, 0);
        }
    }
}

/* Columns [start, stop) of `height` rows from i against every vector. */
INLINE void row_tile(Kind kind, const Products *p, idx start, idx stop, idx i, int height,
                     int square) {
    const idx stride = p->X->stride, n_vectors = p->n_vectors;
    const idx v_stride = p->v_stride, out_stride = p->out_stride;
    const char *rows = p->X->data + i * stride;
    for (idx j = start; j < stop; j += 2 * W) {
        vec x[TILE_ROWS][2];
        UNROLLED(r, height) UNROLLED(h, 2) {
            __builtin_prefetch(rows + (r + height) * stride + (j + h * W) * item_size(kind), 0, 2);
            x[r][h] = load(kind, rows + r * stride, j + h * W) - AT(p->shift + j + h * W);
        }
        const double *weights = p->V + i;
        double *out = p->out + j;
        for (idx v = 0; v < n_vectors; v++, weights += v_stride, out += out_stride) {
            vec sums[2] = {AT(out), AT(out + W)};
            if (square && v == 0)
                UNROLLED(r, height) UNROLLED(h, 2) sums[h] += x[r][h] * weights[r] * x[r][h];
            else
                UNROLLED(r, height) UNROLLED(h, 2) sums[h] += x[r][h] * weights[r];
            UNROLLED(h, 2) AT(out + h * W) = sums[h];
        }
    }
}

INLINE void row_products(Kind kind, const Products *p, idx n_columns, int square) {
    for (idx start = 0; start < n_columns; start += COLUMN_RUN) {
        idx stop = MIN(start + COLUMN_RUN, n_columns), i = 0;
        for (; i + TILE_ROWS <= p->X->n_rows; i += TILE_ROWS)
            row_tile(kind, p, start, stop, i, TILE_ROWS, square);
        for (; i < p->X->n_rows; i++) row_tile(kind, p, start, stop, i, 1, square);
    }
}

static void products(const Block *X, const double *shift, const double *V, idx n_vectors,
                     idx v_stride, int square, double *out, idx out_stride) {
    const Products p = {X, shift, V, n_vectors, v_stride, out, out_stride};
    for (idx v = 0; v < n_vectors; v++) memset(out + v * out_stride, 0, X->n_columns * sizeof *out);
    if (!X->by_column) {
        idx covered = X->n_columns - X->n_columns % (2 * W);
        FOR_KIND(X->kind, row_products, &p, covered, square)
        scalar_products(&p, covered, square);
    } else if (X->n_rows >= W) {
        FOR_KIND(X->kind, column_products, &p, square)
    } else {
        scalar_products(&p, 0, square);
    }
}

INLINE void centre_lines(Kind kind, const Block *X, const idx *rows, const double *shift,
                         const double *row_scale, double *out, idx out_stride) {
    const idx n_rows = X->n_rows, n_columns = X->n_columns;
    for (idx line = 0; line < (X->by_column ? n_columns : n_rows); line++) {
        const char *x = X->data + (rows && !X->by_column ? rows[line] : line) * X->stride;
        double *restrict centred = out + line * out_stride;
        if (!X->by_column)
            for (idx j = 0; j < n_columns; j++)
                centred[j] = (load_one(kind, x, j) - shift[j]) * row_scale[line];
        else if (rows)
            for (idx i = 0; i < n_rows; i++)
                centred[i] = (load_one(kind, x, rows[i]) - shift[line]) * row_scale[i];
        else
            for (idx i = 0; i < n_rows; i++)
                centred[i] = (load_one(kind, x, i) - shift[line]) * row_scale[i];
    }
}

static void centre(const Block *X, const idx *rows, const double *shift, const double *row_scale,
                   double *out, idx out_stride) {
    FOR_KIND(X->kind, centre_lines, X, rows, shift, row_scale, out, out_stride)
}

INLINE void gather_lines(Kind kind, const Block *X, const idx *columns, idx count,
                         const double *center, const double *scale, const double *row_scale,
                         double *out, idx out_stride) {
    const idx n = X->n_rows, band = X->by_column ? n : 16;
    for (idx start = 0; start < n; start += band)
        for (idx c = 0; c < count; c++) {
            const idx j = columns[c], stop = MIN(start + band, n);
            const double middle = center[j], factor = scale[j];
            double *restrict z = out + c * out_stride;
            for (idx i = start; i < stop; i++) {
                double x = X->by_column ? load_one(kind, X->data + j * X->stride, i)
                                        : load_one(kind, X->data + i * X->stride, j);
                z[i] = (x - middle) * factor * row_scale[i];
            }
        }
}

static void gather(const Block *X, const idx *columns, idx count, const double *center,
                   const double *scale, const double *row_scale, double *out, idx out_stride) {
    FOR_KIND(X->kind, gather_lines, X, columns, count, center, scale, row_scale, out, out_stride)
}
