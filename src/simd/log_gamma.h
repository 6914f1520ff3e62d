/* Logarithms and log-gammas without branches or tables, so that loops over them vectorise. */
#include <stdint.h>
#include <string.h>

#include "stirling.h"

/* From here on, the series is good to 1e-16. A smaller x is lifted by 8 in one product. */
#define STIRLING_FROM 8.0

#define LOG_TWO 0.69314718055994531

/* A positive normal number as mantissa * 2^exponent, with the mantissa within sqrt(2) of 1. */
typedef struct {
    double mantissa, exponent;
} Split;

INLINE Split split(double x)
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
    return (Split){.mantissa = mantissa, .exponent = exponent - (0x1p52 + 1023)};
}

/* 2 atanh(z) / z - 2, for |z| <= 0.172. With z = (m - 1) / (m + 1), 2 atanh(z) is log(m). */
INLINE double atanh_beyond_first(double z)
{
    double z2 = z * z, z4 = z2 * z2, z8 = z4 * z4;
    return z2 * ((2.0 / 3 + z2 * (2.0 / 5)) + z4 * (2.0 / 7 + z2 * (2.0 / 9)) +
                 z8 * ((2.0 / 11 + z2 * (2.0 / 13)) + z4 * (2.0 / 15 + z2 * (2.0 / 17)) +
                       z8 * (2.0 / 19)));
}

/* log(x) - scale * log(2), for a positive normal x. */
INLINE double scaled_log(double x, double scale)
{
    Split parts = split(x);
    double z = (parts.mantissa - 1) / (parts.mantissa + 1);
    return (parts.exponent - scale) * LOG_TWO + z * (2 + atanh_beyond_first(z));
}

/* How far m lies from a: log(m / a), and the deviance a log(a / m) + m - a. */
typedef struct {
    double log_ratio, deviance;
} Departure;

/* For a normal m / a, given excess = m - a. Near a, both keep the excess's relative precision. */
INLINE Departure departure(double a, double m, double excess)
{
    Split parts = split(m / a);
    int is_near = parts.exponent == 0;
    double z = (is_near ? excess : parts.mantissa - 1) / (is_near ? a + m : parts.mantissa + 1);
    double beyond = atanh_beyond_first(z), log_ratio = parts.exponent * LOG_TWO + z * (2 + beyond);
    return (Departure){
        .log_ratio = log_ratio,
        .deviance = is_near ? z * (excess - a * beyond) : excess - a * log_ratio,
    };
}

/* log(1 + t) for t >= 0. The second term restores what rounding took from the sum. */
INLINE double log_one_plus(double t)
{
    double u = 1 + t;
    return scaled_log(u, 0) + (t - (u - 1)) / u;
}

/* log Gamma(x) minus Stirling's formula, from r = 1 / x, for x >= STIRLING_FROM. */
INLINE double stirling_series(double r)
{
    double r2 = r * r, r4 = r2 * r2;
    const double *c = STIRLING;
    return r * ((c[0] + r2 * c[1]) + r4 * (c[2] + r2 * c[3]) +
                r4 * r4 * ((c[4] + r2 * c[5]) + r4 * (c[6] + r2 * c[7])));
}

INLINE double stirling_remainder(double x) { return stirling_series(1 / x); }

/* 2^64 x (x + 1) ... (x + 7). The power of two lifts a subnormal x into the normal range. */
INLINE double lifted_rising(double x)
{
    double t = x * (x + 7);
    return (x * 0x1p64) * (x + 7) * (t + 6) * ((t + 10) * (t + 12));
}

INLINE double lifted(double x) { return x < STIRLING_FROM ? x + 8 : x; }

/* A log-gamma on its own is lifted only this far, since it is rounded like the lifted one. */
#define FITTED_FROM 4.0

/* c[0] + c[1] t + ... + c[7] t^7. */
INLINE double eight_terms(const double *c, double t)
{
    double t2 = t * t;
    return ((c[0] + t * c[1]) + t2 * (c[2] + t * c[3])) +
           t2 * t2 * ((c[4] + t * c[5]) + t2 * (c[6] + t * c[7]));
}

/* As stirling_series, for x >= FITTED_FROM: Chebyshev's interpolant in r^2, good to 1e-16. */
INLINE double fitted_stirling_series(double r)
{
    static const double c[8] = {
        0.08333333333333302, -0.00277777777714881, 0.0007936505792475166,
        -0.0005952098662897345, 0.0008398890452699648, -0.0018485657084872302,
        0.004897400222935272, -0.009270537961564311,
    };
    return r * eight_terms(c, r * r);
}

/*
 * The functions below take n <= CHUNK numbers, and n is a multiple of LANES. Each works in several
 * short loops. One long loop would wait on its own chain of results, at twice the time.
 */

/* log Gamma(x) = terms - log(factors), where each factor is within sqrt(2) of 1. So a sum of
   log-gammas needs only one more logarithm. The terms replace x; infinite at 0, and NaN below. */
INLINE void log_gammas_apart(double *restrict x, ptrdiff_t n, double *restrict factors)
{
    double offset[CHUNK], ratio[CHUNK], reciprocal[CHUNK], exponent[CHUNK];
    for (ptrdiff_t i = 0; i < n; i++) {
        /* 2^64 x (x + 1) (x + 2) (x + 3), as in lifted_rising. */
        double rising = (x[i] * 0x1p64) * (x[i] + 3) * (x[i] * (x[i] + 3) + 2);
        Split skipped = split(x[i] < FITTED_FROM ? rising : 0x1p64);
        double regular = (HALF_LOG_TWO_PI - 0.5) - (skipped.exponent - 64) * LOG_TWO;
        factors[i] = skipped.mantissa;
        offset[i] = x[i] > 0 ? regular : x[i] == 0 ? INFINITY : NAN;
        x[i] += x[i] < FITTED_FROM ? FITTED_FROM : 0;
    }
    for (ptrdiff_t i = 0; i < n; i++) { /* One division serves both series. */
        Split parts = split(x[i]);
        double both = 1 / (x[i] * (parts.mantissa + 1));
        ratio[i] = (parts.mantissa - 1) * x[i] * both;
        reciprocal[i] = (parts.mantissa + 1) * both;
        exponent[i] = parts.exponent;
    }
    for (ptrdiff_t i = 0; i < n; i++)
        offset[i] += fitted_stirling_series(reciprocal[i]);
    for (ptrdiff_t i = 0; i < n; i++) {
        double log_mantissa = ratio[i] * (2 + atanh_beyond_first(ratio[i]));
        x[i] = (x[i] - 0.5) * ((exponent[i] * LOG_TWO - 1) + log_mantissa) + offset[i];
    }
}

/* Replaces each x by its logarithm. */
INLINE void logs(double *x, ptrdiff_t n)
{
    double exponent[CHUNK];
    for (ptrdiff_t i = 0; i < n; i++) {
        Split parts = split(x[i]);
        x[i] = (parts.mantissa - 1) / (parts.mantissa + 1);
        exponent[i] = parts.exponent;
    }
    for (ptrdiff_t i = 0; i < n; i++)
        x[i] = exponent[i] * LOG_TWO + x[i] * (2 + atanh_beyond_first(x[i]));
}

/* A step from z = lifted(x) to z + h: both reciprocals, and log(1 + h / z). */
typedef struct {
    double at_start[CHUNK], at_end[CHUNK], log_growth[CHUNK];
} Steps;

INLINE void take_steps(const double *x, const double *h, ptrdiff_t n, Steps *restrict steps)
{
    double lost[CHUNK];
    for (ptrdiff_t i = 0; i < n; i++) {
        double z = lifted(x[i]), both = 1 / (z * (z + h[i]));
        double t = h[i] / z, u = 1 + t;
        steps->at_start[i] = (z + h[i]) * both;
        steps->at_end[i] = z * both;
        steps->log_growth[i] = u;
        lost[i] = (t - (u - 1)) * z * steps->at_end[i];
    }
    logs(steps->log_growth, n);
    for (ptrdiff_t i = 0; i < n; i++)
        steps->log_growth[i] += lost[i];
}

/* log Gamma(x + h) - log Gamma(x), without forming either term; NaN if h dwarfs a tiny x. */
INLINE void log_gamma_steps_inline(const double *x, const double *h, ptrdiff_t n,
                                   double *restrict out)
{
    Steps steps;
    double end[CHUNK], skipped[CHUNK];
    int64_t any_small = 0;
    take_steps(x, h, n, &steps);
    for (ptrdiff_t i = 0; i < n; i++) {
        end[i] = lifted(x[i]) + h[i];
        out[i] = stirling_series(steps.at_end[i]) - stirling_series(steps.at_start[i]);
        any_small |= x[i] < STIRLING_FROM;
    }
    logs(end, n);
    for (ptrdiff_t i = 0; i < n; i++)
        out[i] += (lifted(x[i]) - 0.5) * steps.log_growth[i] + h[i] * (end[i] - 1);
    if (!any_small)
        return;
    for (ptrdiff_t i = 0; i < n; i++) {
        skipped[i] = x[i] < STIRLING_FROM ? lifted_rising(x[i] + h[i]) / lifted_rising(x[i]) : 1;
        out[i] = skipped[i] <= 1e300 ? out[i] : NAN;
    }
    logs(skipped, n);
    for (ptrdiff_t i = 0; i < n; i++)
        out[i] -= skipped[i];
}

/* 1 / x + ... + 1 / (x + 7), for x up to 1e30. */
INLINE double reciprocals(double x)
{
    double t = x * (x + 7), outer = t * (t + 6), inner = (t + 10) * (t + 12);
    return (2 * x + 7) * ((2 * t + 6) * inner + (2 * t + 22) * outer) / (outer * inner);
}

/* log(x) - psi(x), from r = 1 / x, for x >= STIRLING_FROM. */
INLINE double digamma_series(double r)
{
    double r2 = r * r, r4 = r2 * r2;
    const double *c = STIRLING;
    return r * (0.5 + r * ((c[0] + r2 * (3 * c[1])) + r4 * (5 * c[2] + r2 * (7 * c[3])) +
                           r4 * r4 * ((9 * c[4] + r2 * (11 * c[5])) +
                                      r4 * (13 * c[6] + r2 * (15 * c[7])))));
}

/* psi(x + h) - psi(x), for x >= 1. It keeps its relative precision from h = 1 on. */
INLINE void digamma_steps_inline(const double *x, const double *h, ptrdiff_t n,
                                 double *restrict out)
{
    Steps steps;
    take_steps(x, h, n, &steps);
    for (ptrdiff_t i = 0; i < n; i++)
        out[i] = steps.log_growth[i] +
                 (digamma_series(steps.at_start[i]) - digamma_series(steps.at_end[i]));
    for (ptrdiff_t i = 0; i < n; i++) {
        double end = x[i] + h[i] < 1e30 ? x[i] + h[i] : 1e30;
        out[i] += x[i] < STIRLING_FROM ? reciprocals(x[i]) - reciprocals(end) : 0;
    }
}
