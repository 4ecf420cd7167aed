/* exp and log to about 2 units in the last place, free of branches so that they vectorize. */

static const double LN2_HIGH = 0x1.62e42feep-1, LN2_LOW = 0x1.a39ef35793c76p-33;

typedef union {
    double real;
    uint64_t bits;
} Word;

static void exponentials(double *x, idx n) {
    static const double taylor[] = {
        1 / 6227020800., 1 / 479001600., 1 / 39916800., 1 / 3628800., 1 / 362880., 1 / 40320.,
        1 / 5040., 1 / 720., 1 / 120., 1 / 24., 1 / 6., 1 / 2., 1, 1,
    };
    for (idx i = 0; i < n; i++) {
        const double floored = MAX(x[i], -700), held = MIN(floored, 700);
        /* Adding 1.5 * 2**52 rounds to an integer, and leaves it in the low bits. */
        const Word twos = {held * 0x1.71547652b82fep0 + 0x1.8p52};
        const double k = twos.real - 0x1.8p52, r = held - k * LN2_HIGH - k * LN2_LOW;
        Word power = {taylor[0]};
        UNROLLED(t, 13) power.real = power.real * r + taylor[t + 1];
        power.bits += twos.bits << 52;
        x[i] = power.real;
    }
}

static void logarithms(double *x, idx n) {
    for (idx i = 0; i < n; i++) {
        /* x = m * 2**k with m between sqrt(1/2) and sqrt(2), where log m = 2 atanh(s). */
        Word m = {x[i]};
        const Word twos = {.bits = (m.bits + 0x95f619980c433) >> 52 | 0x4330000000000000};
        m.bits -= (twos.bits - 1023) << 52;
        const double k = twos.real - (0x1p52 + 1023), s = (m.real - 1) / (m.real + 1);
        double series = 2 / 21.;
        UNROLLED(t, 10) series = series * (s * s) + 2. / (19 - 2 * t);
        x[i] = k * LN2_HIGH + (s * series + k * LN2_LOW);
    }
}
