/* The optimality check of a panel of columns, from their products with a block's residuals. */

enum { SCREEN_RUN = 256 };

/* The lambda below which a column with this product leaves zero, if it may be `margin` larger. */
INLINE double entry_lambda(const Screen *s, idx j, double product, double margin) {
    double correlation = product * s->inverse_spread[j];
    return MAX((margin + correlation) * s->up[j], (margin - correlation) * s->down[j]);
}

/* Some columns' products at one lambda: those given, or their mixture, which goes into `room`. */
INLINE const double *products_at(const Screen *s, idx l, idx start, idx n, double *restrict room) {
    if (!s->mix) return s->products + l * s->stride + start;
    memset(room, 0, n * sizeof *room);
    for (idx k = 0; k < s->rank; k += 4) {
        const double *p = s->products + k * s->stride + start, *mix = s->mix + l * s->rank + k;
        const double a = mix[0], b = mix[1], c = mix[2], d = mix[3];
        const idx stride = s->stride;
        for (idx j = 0; j < n; j++)
            room[j] += a * p[j] + b * p[stride + j] + c * p[2 * stride + j] + d * p[3 * stride + j];
    }
    return room;
}

static void screen(const Screen *task) {
    const Screen s = *task;
    const double inverse_next = 1 / s.next_lambda;
    const double inverse_last = 1 / MAX(s.lambdas[s.n_lambdas - 1], s.next_lambda);
    double rooms[2][SCREEN_RUN], watched[SCREEN_RUN];
    memset(s.worst, 0, s.n_lambdas * sizeof *s.worst);
    for (idx start = 0; start < s.n_columns; start += SCREEN_RUN) {
        const idx n = MIN(SCREEN_RUN, s.n_columns - start);
        const double *last = products_at(&s, s.n_lambdas - 1, start, n, rooms[0]);
        const double *anchor = products_at(&s, s.anchor, start, n, rooms[1]);
        double *restrict priority = s.priority + start;
        /* Correlations are nearly linear in lambda: extrapolate to the end of the next block. */
        for (idx j = 0; j < n; j++) {
            double trend = last[j] + s.reach * (last[j] - anchor[j]);
            double ahead = entry_lambda(&s, start + j, trend, 0);
            double now = entry_lambda(&s, start + j, last[j], 0);
            priority[j] = MIN(MAX(ahead * inverse_next, now * inverse_last), VIOLATOR);
            watched[j] = MAX(s.up[start + j], s.down[start + j]) * s.outside[start + j];
        }
        for (idx l = s.n_lambdas - 1; l >= 0; l--) {
            const double *products = products_at(&s, l, start, n, rooms[0]);
            const double *scale = s.inverse_spread + start, *outside = s.outside + start;
            const double lambda = s.lambdas[l], margin = s.margins[l];
            int64_t any = 0;
            for (idx j = 0; j < n; j++)
                any |= (__builtin_fabs(products[j]) * scale[j] + margin) * watched[j] > lambda;
            for (idx j = 0; any && j < n; j++) {
                double entry = entry_lambda(&s, start + j, products[j], margin) * outside[j];
                if (entry <= lambda) continue;
                s.worst[l] = MAX(s.worst[l], entry);
                /* Violators outrank every forecast, the earliest first. */
                priority[j] = VIOLATOR + (s.n_lambdas - l) + 1 - lambda / entry;
            }
        }
    }
}
