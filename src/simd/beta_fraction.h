/* The terms of DiDonato and Morris' continued fraction for kernel / lower tail, in the form that is
   stable near 1. Both special/beta.pxi and the vector loops use them. */
#ifndef IDMFAST_BETA_FRACTION_H
#define IDMFAST_BETA_FRACTION_H

#ifndef INLINE
#define INLINE static inline
#endif

typedef struct {
    double numerator, denominator;
    double ratio; /* (m + 1) / (a + 2 m + 1), which the next term needs too */
} FractionTerm;

INLINE FractionTerm leading_term(double a, double excess)
{
    double ratio = 1 / (a + 1);
    return (FractionTerm){.numerator = 1, .denominator = a * ratio * (1 - excess), .ratio = ratio};
}

/* Term m, given the ratio of the term before. With a >= 1, no ratio is over one half. */
INLINE FractionTerm fraction_term(double a, double b, double x, double y, double excess, double m,
                                  double ratio)
{
    double scale = ratio * (b * x - m * x), next = (m + 1) / (a + 1 + 2 * m);
    return (FractionTerm){
        .numerator = (scale - scale * ratio) * ((a - 1 + b) * x + m * x),
        .denominator = m + scale + (1 - next) * (1 - excess + m * (1 + y)),
        .ratio = next,
    };
}

#endif
