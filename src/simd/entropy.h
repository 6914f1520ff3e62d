/* Entropy bounds. dirichlet/entropy.pxi has the reasoning, and handles long and sparse rows. */

INLINE double entropy_term(double p) { return 0 - p * scaled_log(p > 0 ? p * 0x1p64 : 1, 64); }

static TARGET void entropy_terms(double *p, ptrdiff_t n)
{
    for (ptrdiff_t i = 0; i < n; i++)
        p[i] = entropy_term(p[i]);
}

/* The term of part / (part + rest), exact even if the part is nearly everything. */
INLINE double largest_term(double part, double rest)
{
    double odds = rest / part;
    return log_one_plus(odds) / (1 + odds);
}

/* The water level above each lane's least count. Every pass levels the counts that are under
   water, which can only lower it. */
INLINE void fill_lanes(double counts[][ENTROPY_LANES], ptrdiff_t k, const double *least,
                       const double *s, double *restrict height)
{
    int64_t fell = 1;
    memcpy(height, s, ENTROPY_LANES * sizeof(double));
    while (fell) {
        double filled[ENTROPY_LANES] = {0}, wet[ENTROPY_LANES] = {0};
        for (ptrdiff_t j = 0; j < k; j++)
            for (int i = 0; i < ENTROPY_LANES; i++) {
                /* Not a comparison, which GCC turns into a branch here. */
                double floor = counts[j][i] - least[i];
                double under = 0.5 + copysign(0.5, height[i] - floor);
                filled[i] += floor * under;
                wet[i] += under;
            }
        fell = 0;
        for (int i = 0; i < ENTROPY_LANES; i++) {
            double level = (s[i] + filled[i]) / wet[i];
            fell |= level < height[i];
            height[i] = level < height[i] ? level : height[i];
        }
    }
}

static TARGET void short_entropies(double counts[][ENTROPY_LANES], ptrdiff_t k, const double *s,
                                   double *restrict lower, double *restrict upper)
{
    double least[ENTROPY_LANES], largest[ENTROPY_LANES], height[ENTROPY_LANES];
    double rest[ENTROPY_LANES] = {0}, levelled[ENTROPY_LANES], total[ENTROPY_LANES];
    memcpy(least, counts[0], sizeof least);
    memcpy(largest, counts[0], sizeof largest);
    for (ptrdiff_t j = 1; j < k; j++)
        for (int i = 0; i < ENTROPY_LANES; i++) {
            double other = counts[j][i] = keep_larger(largest + i, counts[j][i]);
            least[i] = other < least[i] ? other : least[i];
            rest[i] += other;
        }
    memcpy(counts[0], largest, sizeof largest);
    fill_lanes(counts, k, least, s, height);
    for (int i = 0; i < ENTROPY_LANES; i++) {
        double term = largest_term(largest[i], rest[i] + s[i]);
        total[i] = largest[i] + rest[i] + s[i];
        lower[i] = largest_term(largest[i] + s[i], rest[i]);
        upper[i] = largest[i] - least[i] > height[i] ? term : 0;
        levelled[i] = largest[i] - least[i] > height[i] ? 0 : 1;
    }
    for (ptrdiff_t j = 1; j < k; j++)
        for (int i = 0; i < ENTROPY_LANES; i++) {
            double term = entropy_term(counts[j][i] / total[i]);
            lower[i] += term;
            upper[i] += counts[j][i] - least[i] > height[i] ? term : 0;
            levelled[i] += counts[j][i] - least[i] > height[i] ? 0 : 1;
        }
    for (int i = 0; i < ENTROPY_LANES; i++)
        upper[i] += levelled[i] * entropy_term((least[i] + height[i]) / total[i]);
}
