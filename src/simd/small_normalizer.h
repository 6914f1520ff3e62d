/* log B of rows of small parameters, whose log-gammas often cancel the total's almost whole.

   Nothing is lifted and no logarithms are added: the 1 / Gamma are multiplied, with their exponents
   kept apart, and the total is summed and its log-gamma taken in double-double. So each parameter
   adds an error of a few ulps of 1, however large the terms are. */

#define SMALL_BELOW 4.0

/* 2^64 / Gamma(x), for 0 < x < SMALL_BELOW. The power of two lifts a subnormal result. */
INLINE double scaled_inverse_gamma(double x)
{
    /* Chebyshev's interpolant of 1 / Gamma(3 + t) for |t| <= 1, which is good to 1e-17. */
    static const double c[19] = {
        0.5, -0.4613921675492335, 0.11414921556372341,
        0.038470942911982026, -0.031511716458692086, 0.006933235954309452,
        0.0005450185339977395, -0.0006746741550856985, 0.00015691816926495096,
        -5.661012327725292e-06, -5.942423058881473e-06, 1.6767108673581544e-06,
        -1.6910632668209062e-07, -1.8179140520277532e-08, 9.012380201137377e-09,
        -1.3728354733644828e-09, 4.724285317433031e-11, 2.4797449396163823e-11,
        -5.198174745253467e-12,
    };
    double t = x - (x < 2 ? 1 : 3), t4 = (t * t) * (t * t), scaled = x * 0x1p64;
    double tail = eight_terms(c + 3, t) + t4 * t4 * eight_terms(c + 11, t);
    return (c[0] + t * (c[1] + t * (c[2] + t * tail))) * (x < 2 ? scaled * x + scaled : 0x1p64);
}

/* Copies k >= LANES values, padded with ones. Returns whether they are positive and small. */
INLINE int copy_if_small(const double *restrict x, ptrdiff_t k, double *restrict copy)
{
    int64_t outside = 0;
    if (x[0] >= SMALL_BELOW || x[1] >= SMALL_BELOW)
        return 0;
    for (int j = 0; j < LANES; j++)
        copy[(k - 1) / LANES * LANES + j] = 1;
    for (ptrdiff_t i = 0; i < k; i++) {
        copy[i] = x[i];
        outside |= !(x[i] > 0) | !(x[i] < SMALL_BELOW);
    }
    return !outside;
}

/* For each row, its total, and the product of its 1 / Gamma as mantissa * 2^exponent. */
typedef struct {
    Wides total;
    double mantissa[CHUNK], exponent[CHUNK];
} SmallRows;

INLINE double sum_of_lanes(const double *lane)
{
    return ((lane[0] + lane[4]) + (lane[2] + lane[6])) +
           ((lane[1] + lane[5]) + (lane[3] + lane[7]));
}

/* For rows of k values, padded to `width`. This too fetches the numbers that come `next`. */
INLINE void reduce_small_rows(const double *restrict x, ptrdiff_t rows, ptrdiff_t k,
                              ptrdiff_t width, SmallRows *restrict found, ptrdiff_t first,
                              const double *next)
{
    double inverse[BLOCK];
    for (ptrdiff_t i = 0; i < rows * width; i++)
        inverse[i] = scaled_inverse_gamma(x[i]);
    for (ptrdiff_t row = 0; row < rows; row++) {
        double coarse[LANES] = {0}, fine[LANES] = {0}, exponent[LANES] = {0};
        double mantissa[LANES] = {1, 1, 1, 1, 1, 1, 1, 1};
        for (ptrdiff_t i = row * width; i < (row + 1) * width; i += LANES) {
            prefetch((const void *)((uintptr_t)next + i * sizeof(double)));
#pragma GCC unroll 1
            for (int j = 0; j < LANES; j++) {
                /* Multiples of 2^-32 add up exactly. */
                double rounded = (x[i + j] + 0x1p20) - 0x1p20;
                Split parts = split(inverse[i + j]);
                coarse[j] += rounded;
                fine[j] += x[i + j] - rounded;
                mantissa[j] *= parts.mantissa;
                exponent[j] += parts.exponent;
            }
        }
        Wide total = {sum_of_lanes(coarse) - (double)(width - k), 0};
        put_wide(&found->total, first + row, wide_add(total, sum_of_lanes(fine)));
        found->mantissa[first + row] = product(mantissa, LANES);
        found->exponent[first + row] = sum_of_lanes(exponent) - 64 * (double)width;
    }
}

static TARGET void small_normalizers(const double *alpha, ptrdiff_t rows, ptrdiff_t k, double *out)
{
    const Wide log_two = WIDE_LOG_TWO;
    double block[BLOCK];
    SmallRows found;
    ptrdiff_t places[CHUNK], count = 0, done = 0, width = (k + LANES - 1) / LANES * LANES;
    for (ptrdiff_t row = 0; row < rows; row++) {
        out[row] = NAN;
        places[count] = row;
        count += copy_if_small(alpha + row * k, k, block + (count - done) * width);
        if (count > done && ((count - done + 1) * width > BLOCK || row == rows - 1)) {
            reduce_small_rows(block, count - done, k, width, &found, done, alpha + (row + 1) * k);
            done = count;
        }
    }
    if (!count)
        return;
    precise_log_gammas(found.total.high, found.total.low, count);
    logs(found.mantissa, padded(found.mantissa, count));
    for (ptrdiff_t i = 0; i < count; i++) {
        Wide power = wide_times(log_two, (Wide){found.exponent[i], 0});
        double value = -((power.high + found.total.high[i]) +
                         ((power.low + found.total.low[i]) + found.mantissa[i]));
        /* A factor and its product err by at most 1.25 times what MOST_CANCELLATION allows a 1. */
        if (1.25 * (double)k <= MOST_CANCELLATION * (fabs(value) > 1 ? fabs(value) : 1))
            out[places[i]] = value;
    }
}
