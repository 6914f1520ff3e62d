/*
 * Both tails of Betas with a < 1, near 0. The lower is leading * (1 + a * series), where leading is
 * x^a / (a B(a, b)). It can be so near 1 that the upper needs expm1(log leading), and so each term
 * of that logarithm must have an error that shrinks with a.
 */

/* The terms shrink by half or more in the end. They alternate at first, and up to b x = 2 that
   costs the upper tail under two digits. The fraction is slow until about there. */
INLINE int series_holds(double a, double b, double x)
{
    return (a < 1) & (x <= 0.5) & (b * x <= 2);
}

/* Stirling's remainder at z + h, minus that at z, by Horner's rule for a divided difference. */
INLINE double remainder_step(double z, double h)
{
    double r = 1 / z, t = 1 / (z + h), value = STIRLING[STIRLING_TERMS - 1], divided = 0;
    UNROLLED for (int k = STIRLING_TERMS - 2; k >= 0; k--) {
        divided = divided * (t * t) + value;
        value = value * (r * r) + STIRLING[k];
    }
    return -h * r * t * (value + t * (r + t) * divided);
}

/* The product of 1 + h / (x + k) over the eight steps that lift x, minus 1. */
INLINE double lifting_growth(double x, double h)
{
    double gained = 0, product = 1;
    UNROLLED for (int k = 0; k < 8; k++) {
        gained = gained * (x + k + h) + product * h;
        product *= x + k;
    }
    return gained / product;
}

/* log Gamma(x + h) - log Gamma(x) - h (log(x + 8 + h) - 1). */
static TARGET void rising_rests(const double *x, const double *h, ptrdiff_t n, double *restrict out)
{
    EACH_LANE(n) out[i] = lifting_growth(x[i], h[i]);
    EACH_LANE(n) out[i] = remainder_step(x[i] + 8, h[i]) - log_one_plus(out[i]);
    EACH_LANE(n) out[i] += (x[i] + 7.5) * log_one_plus(h[i] / (x[i] + 8));
}

/* The sum of (1 - b) ... (m - b) x^m / (m! (a + m)), for one vector. The upper tail is over a / 50,
   so a term may be dropped by its absolute size. */
INLINE void sum_series(const double *a, const double *b, const double *x, double *restrict series)
{
    double term[LANES];
    int64_t any_open = 1;
    ONE_VECTOR(0) term[i] = 1, series[i] = 0;
    for (double m = 1; any_open; m += 2) {
        double first = 1 / m, second = 1 / (m + 1);
        any_open = 0;
        ONE_VECTOR(0) {
            double odd = term[i] * ((m - b[i]) * x[i] * first), low = a[i] + m, high = low + 1;
            double even = odd * ((m + 1 - b[i]) * x[i] * second);
            series[i] += (odd * high + even * low) / (low * high);
            term[i] = fabs(even) > 1e-16 ? even : 0;
            any_open |= fabs(even) > 1e-16;
        }
    }
}

static TARGET void series_tails(const double *a, const double *b, const double *x, ptrdiff_t n,
                                double *restrict below, double *restrict above)
{
    double ones[BETA_ROOM], of_b[BETA_ROOM], of_one[BETA_ROOM];
    double series[BETA_ROOM], log_leading[BETA_ROOM];
    EACH_VECTOR(n) sum_series(a + start, b + start, x + start, series + start);
    EACH_LANE(n) ones[i] = 1;
    rising_rests(b, a, n, of_b);
    rising_rests(ones, a, n, of_one);
    EACH_LANE(n) {
        double scaled = x[i] * (b[i] + 8 + a[i]) / (9 + a[i]);
        log_leading[i] = a[i] * scaled_log(scaled, 0) + (of_b[i] - of_one[i]);
    }
    EACH_LANE(n) {
        Exponential leading = exponential(log_leading[i]);
        double rest = leading.value * a[i] * series[i];
        below[i] = at_most(leading.value + rest, 1);
        above[i] = at_least(-leading.minus_one - rest, 0);
    }
}
