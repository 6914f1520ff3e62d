/* Logarithms and log-gammas without branches or tables, so that loops over them vectorise. */
#include <stdint.h>
#include <string.h>

#include "stirling.h"

/* From here on, the series is good to 1e-16. A smaller x is lifted by 8 in one product. */
#define STIRLING_FROM 8.0

/* log(x) - scale * log(2), for a positive normal x. */
INLINE double scaled_log(double x, double scale)
{
    const uint64_t root_half = 0x3fe6a09e667f3bcdULL, one = 0x3ff0000000000000ULL;
    uint64_t bits, exponent_bits;
    double mantissa, exponent;
    memcpy(&bits, &x, sizeof bits);
    bits += one - root_half;
    /* Placed under 2^52, the exponent field converts without a 64-bit integer instruction. */
    exponent_bits = (bits >> 52) | 0x4330000000000000ULL;
    bits = (bits & 0x000fffffffffffffULL) + root_half;
    memcpy(&mantissa, &bits, sizeof bits);
    memcpy(&exponent, &exponent_bits, sizeof bits);
    exponent -= 0x1p52 + 1023 + scale;

    /* log(m) = 2 atanh(z), with m within a factor of sqrt(2) from 1. */
    double z = (mantissa - 1) / (mantissa + 1), z2 = z * z, z4 = z2 * z2, z8 = z4 * z4;
    double series = (2.0 / 3 + z2 * (2.0 / 5)) + z4 * (2.0 / 7 + z2 * (2.0 / 9)) +
                    z8 * ((2.0 / 11 + z2 * (2.0 / 13)) + z4 * (2.0 / 15 + z2 * (2.0 / 17)) +
                          z8 * (2.0 / 19));
    return exponent * 0.69314718055994531 + z * (2 + z2 * series);
}

/* log(1 + t) for t >= 0. The second term restores what rounding took from the sum. */
INLINE double log_one_plus(double t)
{
    double u = 1 + t;
    return scaled_log(u, 0) + (t - (u - 1)) / u;
}

/* log Gamma(x) minus Stirling's formula, for x >= STIRLING_FROM. */
INLINE double stirling_remainder(double x)
{
    double r = 1 / x, r2 = r * r, r4 = r2 * r2;
    const double *c = STIRLING;
    return r * ((c[0] + r2 * c[1]) + r4 * (c[2] + r2 * c[3]) +
                r4 * r4 * ((c[4] + r2 * c[5]) + r4 * (c[6] + r2 * c[7])));
}

/* 2^64 x (x + 1) ... (x + 7). The power of two lifts a subnormal x into the normal range. */
INLINE double lifted_rising(double x)
{
    double t = x * (x + 7);
    return (x * 0x1p64) * (x + 7) * (t + 6) * ((t + 10) * (t + 12));
}

INLINE double log_gamma(double x)
{
    double z = x < STIRLING_FROM ? x + 8 : x;
    double skipped = x < STIRLING_FROM ? lifted_rising(x) : 0x1p64;
    return (z - 0.5) * (scaled_log(z, 0) - 1) + (HALF_LOG_TWO_PI - 0.5) + stirling_remainder(z) -
           scaled_log(skipped, 64);
}

/* log Gamma(x + h) - log Gamma(x), without forming either term. */
INLINE double log_gamma_step(double x, double h)
{
    double z = x < STIRLING_FROM ? x + 8 : x;
    double skipped = x < STIRLING_FROM ? lifted_rising(x + h) / lifted_rising(x) : 1;
    return (z - 0.5) * log_one_plus(h / z) + h * (scaled_log(z + h, 0) - 1) +
           (stirling_remainder(z + h) - stirling_remainder(z)) - scaled_log(skipped, 0);
}
