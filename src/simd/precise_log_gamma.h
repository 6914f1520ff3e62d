/* Log-gammas in double-double, for sums whose terms cancel. As in log_gamma.h, the work is cut into
   short loops without branches. */

/* From here on, Stirling's series is good to 1e-21. A smaller x is lifted by as much. */
#define PRECISE_STIRLING_FROM 16
#define WIDE_LOG_TWO {LOG_TWO, 2.3190468138462996e-17}

/* The unevaluated sum of two doubles. `low` may grow to a few ulps of `high`. */
typedef struct {
    double high, low;
} Wide;

typedef struct {
    double high[CHUNK], low[CHUNK];
} Wides;

INLINE Wide wide_at(const Wides *x, ptrdiff_t i) { return (Wide){x->high[i], x->low[i]}; }

INLINE void put_wide(Wides *x, ptrdiff_t i, Wide value)
{
    x->high[i] = value.high;
    x->low[i] = value.low;
}

INLINE Wide wide_add(Wide a, double b)
{
    double total = a.high + b, b_part = total - a.high;
    return (Wide){total, ((a.high - (total - b_part)) + (b - b_part)) + a.low};
}

INLINE Wide wide_plus(Wide a, Wide b) { return wide_add((Wide){a.high, a.low + b.low}, b.high); }

INLINE Wide wide_minus(Wide a, Wide b) { return wide_plus(a, (Wide){-b.high, -b.low}); }

INLINE Wide wide_times(Wide a, Wide b)
{
    double product = a.high * b.high;
    return (Wide){product, fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high)};
}

INLINE Wide wide_over(Wide a, Wide b)
{
    double quotient = a.high / b.high;
    return (Wide){quotient, (fma(-quotient, b.high, a.high) + (a.low - quotient * b.low)) / b.high};
}

/* Replaces each positive normal x by log(x) - scale * log(2). */
INLINE void wide_logs(Wides *restrict x, ptrdiff_t n, double scale)
{
    /* The first terms of 2 atanh(z) / z. The later ones are below 2e-8, so doubles suffice. */
    static const Wide leading[5] = {
        {2, 0},
        {2.0 / 3, 3.700743415417188e-17},
        {2.0 / 5, -2.2204460492503132e-17},
        {2.0 / 7, 1.586032892321652e-17},
        {2.0 / 9, 1.2335811384723961e-17},
    };
    static const double later[10] = {
        2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19,
        2.0 / 21, 2.0 / 23, 2.0 / 25, 2.0 / 27, 2.0 / 29,
    };
    const Wide log_two = WIDE_LOG_TWO;
    Wides z, square, series;
    for (ptrdiff_t i = 0; i < n; i++) {
        Split parts = split(x->high[i]);
        Wide mantissa = {parts.mantissa, x->low[i] * (parts.mantissa / x->high[i])};
        Wide above_one = wide_add((Wide){mantissa.high - 1, 0}, mantissa.low);
        put_wide(&z, i, wide_over(above_one, wide_add(mantissa, 1)));
        put_wide(x, i, wide_times(log_two, (Wide){parts.exponent - scale, 0}));
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        put_wide(&square, i, wide_times(wide_at(&z, i), wide_at(&z, i)));
        double t = square.high[i];
        put_wide(&series, i, (Wide){later[0] + t * (later[1] + t * eight_terms(later + 2, t)), 0});
    }
    for (int term = 4; term >= 0; term--)
        for (ptrdiff_t i = 0; i < n; i++) {
            Wide beyond = wide_times(wide_at(&series, i), wide_at(&square, i));
            double sum = leading[term].high + beyond.high; /* of which the first is the larger */
            double lost = (leading[term].high - sum) + beyond.high;
            put_wide(&series, i, (Wide){sum, lost + (leading[term].low + beyond.low)});
        }
    for (ptrdiff_t i = 0; i < n; i++)
        put_wide(x, i, wide_plus(wide_at(x, i), wide_times(wide_at(&series, i), wide_at(&z, i))));
}

/* 2^200 x (x + 1) ... (x + 15) for a small x, and else 2^200. The power keeps the low part of a
   subnormal x's product. Factors pair up as (x + j) (x + 15 - j) = x (x + 15) + j (15 - j). */
INLINE void skipped_products(const double *high, const double *low, ptrdiff_t n,
                             Wides *restrict products)
{
    Wides outer;
    for (ptrdiff_t i = 0; i < n; i++) {
        Wide x = {high[i], low[i]}, last = wide_add(x, 15);
        put_wide(&outer, i, wide_times(x, last));
        put_wide(products, i, wide_times((Wide){x.high * 0x1p200, x.low * 0x1p200}, last));
    }
    for (int j = 1; j < 8; j++)
        for (ptrdiff_t i = 0; i < n; i++) {
            Wide pair = wide_add(wide_at(&outer, i), j * (15 - j));
            put_wide(products, i, wide_times(wide_at(products, i), pair));
        }
    for (ptrdiff_t i = 0; i < n; i++) {
        Wide product = wide_at(products, i);
        products->high[i] = high[i] < PRECISE_STIRLING_FROM ? product.high : 0x1p200;
        products->low[i] = high[i] < PRECISE_STIRLING_FROM ? product.low : 0;
    }
}

static TARGET void precise_log_gammas(double *restrict high, double *restrict low, ptrdiff_t n)
{
    const Wide half_log_two_pi = {HALF_LOG_TWO_PI, -3.8782941580672414e-17};
    const Wide twelfth = {1.0 / 12, 4.625929269271485e-18};
    const double *c = STIRLING;
    Wides skipped, z, log_z, rest;
    int64_t any_small = 0;
    padded(high, n);
    for (; n % LANES; n++)
        low[n] = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        double lift = high[i] < PRECISE_STIRLING_FROM ? PRECISE_STIRLING_FROM : 0;
        put_wide(&z, i, wide_add((Wide){high[i], low[i]}, lift));
        put_wide(&log_z, i, wide_at(&z, i));
        put_wide(&skipped, i, (Wide){0, 0});
        any_small |= high[i] < PRECISE_STIRLING_FROM;
    }
    if (any_small) {
        skipped_products(high, low, n, &skipped);
        wide_logs(&skipped, n, 200);
    }
    wide_logs(&log_z, n, 0);
    for (ptrdiff_t i = 0; i < n; i++) {
        Wide series = wide_over(twelfth, wide_at(&z, i));
        double r = 12 * series.high, r2 = r * r;
        double tail = c[4] + r2 * (c[5] + r2 * (c[6] + r2 * c[7]));
        series = wide_add(series, r * r2 * (c[1] + r2 * (c[2] + r2 * (c[3] + r2 * tail))));
        put_wide(&rest, i, wide_minus(wide_plus(half_log_two_pi, series), wide_at(&skipped, i)));
    }
    for (ptrdiff_t i = 0; i < n; i++) {
        Wide power = wide_times(wide_add(wide_at(&z, i), -0.5), wide_at(&log_z, i));
        Wide value = wide_plus(wide_minus(power, wide_at(&z, i)), wide_at(&rest, i));
        high[i] = value.high;
        low[i] = value.low;
    }
}
