/*
 * The tail of a Beta with two large parameters, by an asymptotic expansion that is uniform in the
 * point. Both special/beta.pxi and the vector loops use it; the terms are those of the former.
 *
 * Write the kernel as its peak times exp(-z^2 / 2), and the excess as -sigma z T(z), with
 * sigma^2 = a b / (a + b). The lower tail is then peak / sigma times the integral, from z on, of
 * exp(-v^2 / 2) / T(v). The power series of T follows from the differential equation
 *
 *     (z T)(z T)' = z (1 + skew z T - (z T)^2 / (a + b)),   skew = (a - b) / ((a + b) sigma),
 *
 * and each power of v integrates in closed form. For expansions of this kind, see Temme (1987).
 */
#ifndef IDMFAST_BETA_EXPANSION_H
#define IDMFAST_BETA_EXPANSION_H

#include <math.h>

#ifndef INLINE
#define INLINE static inline
#endif
#define UNROLLED _Pragma("GCC unroll 32")

#define EXPANSION_TERMS 13
#define MILLS_TERMS 22

/* A Chebyshev fit of (z + 5) times Mills' ratio, in (z - 5) / (z + 5), for z from 0 to 40. */
static const double MILLS[MILLS_TERMS] = {
    1.9280810471531578,      -1.6678665951889597,    1.2415470615738606,
    -0.7859110755465907,     0.4136447157329643,     -0.17325473408547787,
    0.05212550240724477,     -0.007503282848705057,  -0.001999961932197469,
    0.0013658594176205522,   -0.0001488332290635507, -0.00012473706379335011,
    4.181480696883031e-05,   9.979576291426106e-06,  -6.944024313237579e-06,
    -8.46317615733086e-07,   1.0886598170879462e-06, 1.0992156747035482e-07,
    -1.667912309158349e-07,  -2.6630261974846872e-08, 1.8984456722239672e-08,
    5.530088421752967e-09,
};

/* The normal tail beyond z over the normal density there. */
INLINE double mills_ratio(double z)
{
    double r = 1 / (z + 5), t = (z - 5) * r, even = 0, odd = 0;
    UNROLLED for (int k = MILLS_TERMS - 2; k >= 0; k -= 2) {
        even = even * (t * t) + MILLS[k];
        odd = odd * (t * t) + MILLS[k + 1];
    }
    return r * (even + t * odd);
}

/* The series converges within sqrt(4 pi min(a, b)) of zero, and the integral reaches to about
   sqrt(z^2 + 8). At a ratio of 0.07 the first omitted term is below rounding. `fall` is z^2 / 2. */
INLINE int expansion_holds(double a, double b, double fall)
{
    return (32 * (fall + 4) <= (a < b ? a : b)) & (fall <= 800);
}

/* kernel / lower tail, for a point left of the mean. */
INLINE double expanded_slope(double a, double b, double fall)
{
    double z = sqrt(2 * fall), unit = 1 / (a + b), sigma = sqrt(a * unit * b);
    double skew = (a - b) * unit / sigma;
    double series[EXPANSION_TERMS], square[EXPANSION_TERMS], reciprocal[EXPANSION_TERMS];
    double earlier_moment = 0, moment = mills_ratio(z), power = 1, integral = moment;
    series[0] = square[0] = reciprocal[0] = 1;
    UNROLLED for (int k = 1; k < EXPANSION_TERMS; k++) {
        /* Each sum takes its newest term last, and so need not wait for it. */
        double half_crossed = k % 2 ? 0 : 0.5 * series[k / 2] * series[k / 2], carried = 0;
        UNROLLED for (int i = (k - 1) / 2; i > 0; i--)
            half_crossed += series[i] * series[k - i];
        UNROLLED for (int i = k - 1; i > 0; i--)
            carried += series[i] * reciprocal[k - i];
        square[k] = 2.0 / (k + 2) * (skew * series[k - 1] - (k > 1 ? unit * square[k - 2] : 0));
        series[k] = 0.5 * square[k] - half_crossed;
        reciprocal[k] = -(carried + series[k]);
        double next_moment = power + (k - 1) * earlier_moment;
        earlier_moment = moment, moment = next_moment, power *= z;
        integral += reciprocal[k] * moment;
    }
    return sigma / integral;
}

#endif
