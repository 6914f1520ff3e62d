/* The terms of DiDonato and Morris' continued fraction for kernel / lower tail, in the form that is
   stable near 1. Both special/beta.pxi and the vector loops use them. */
#ifndef IDMFAST_BETA_FRACTION_H
#define IDMFAST_BETA_FRACTION_H

#ifndef INLINE
#define INLINE static inline
#endif

typedef struct {
    double numerator, denominator;
    double reciprocal; /* 1 / (a + 2 m + 1), which the next term needs too */
} FractionTerm;

INLINE FractionTerm leading_term(double a, double excess)
{
    double r = 1 / (a + 1);
    return (FractionTerm){.numerator = 1, .denominator = a * r * (1 - excess), .reciprocal = r};
}

/* Term m, given the reciprocal r of the term before. */
INLINE FractionTerm fraction_term(double a, double b, double x, double y, double excess, double m,
                                  double r)
{
    double scale = m * (b - m) * (x * r), next = 1 / (a + (2 * m + 1));
    return (FractionTerm){
        .numerator = scale * ((a + (m - 1)) * (x * r)) * (a + b + (m - 1)),
        .denominator = m + scale + (a + m) * next * (1 - excess + m * (1 + y)),
        .reciprocal = next,
    };
}

#endif
