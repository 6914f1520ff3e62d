/* log Gamma(x) - Stirling's formula = the sum of STIRLING[k] / x^(2k + 1).
   The coefficients are B(2k + 2) / ((2k + 1) (2k + 2)), with B the Bernoulli numbers. */
#ifndef IDMFAST_STIRLING_H
#define IDMFAST_STIRLING_H

#define HALF_LOG_TWO_PI 0.91893853320467274
#define STIRLING_TERMS 8

static const double STIRLING[STIRLING_TERMS] = {
    1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
    1.0 / 1188, -691.0 / 360360, 1.0 / 156,  -3617.0 / 122400,
};

#endif
