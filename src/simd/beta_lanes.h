/* What the Beta loops share. Every lane runs in a whole vector, with arithmetic of its own, so no
   answer depends on its neighbours. Flags are doubles, which keeps all vectors of one length. */

INLINE ptrdiff_t whole_vectors(ptrdiff_t n) { return (n + LANES - 1) & -(ptrdiff_t)LANES; }

#define EACH_LANE(n) for (ptrdiff_t i = 0, end = whole_vectors(n); i < end; i++)
/* Kept as a loop, which vectorises where unrolled copies would not. */
#define ONE_VECTOR(start) _Pragma("GCC unroll 1") for (ptrdiff_t i = start; i != start + LANES; i++)
#define EACH_VECTOR(n) for (ptrdiff_t start = 0; start < (n); start += LANES)

/* Both keep a NaN in x. */
INLINE double at_least(double x, double low) { return x < low ? low : x; }
INLINE double at_most(double x, double high) { return x > high ? high : x; }

INLINE int suits_lanes(double a, double b)
{
    return ((a == 0) | (a >= LEAST_BETA_COUNT)) & ((b == 0) | (b >= LEAST_BETA_COUNT)) &
           (a + b >= LEAST_BETA_TOTAL) & (a + b <= MOST_BETA_TOTAL);
}

/* Fills the last vector with copies of the first lane. */
INLINE void pad_lanes(double *x, ptrdiff_t n)
{
    for (; n % LANES; n++)
        x[n] = x[0];
}

/* Whether any of one vector's numbers is below the limit. */
INLINE int any_below(const double *x, double limit)
{
    int64_t any = 0;
    ONE_VECTOR(0) any |= x[i] < limit;
    return any != 0;
}

/* Some lanes of a block, in order. The last vector is filled with the first of them. */
typedef struct {
    ptrdiff_t count, places[BETA_ROOM];
} Chosen;

/* Those whose flag is 1 and not 0. It takes no branch on a flag, which would mispredict. */
INLINE void choose_lanes(const double *flags, ptrdiff_t n, Chosen *restrict chosen)
{
    uint64_t bits, any = 0;
    ptrdiff_t count = 0;
    EACH_LANE(n) {
        memcpy(&bits, flags + i, sizeof bits);
        any |= bits;
    }
    for (ptrdiff_t i = 0; any && i < n; i++) {
        memcpy(&bits, flags + i, sizeof bits);
        chosen->places[count] = i;
        count += bits != 0;
    }
    for (chosen->count = count; count % LANES; count++)
        chosen->places[count] = chosen->places[0];
}

INLINE void gather_lanes(const Chosen *chosen, const double *from, double *restrict to)
{
    EACH_LANE(chosen->count) to[i] = from[chosen->places[i]];
}

INLINE void scatter_lanes(const Chosen *chosen, const double *from, double *restrict to)
{
    for (ptrdiff_t i = 0; i < chosen->count; i++)
        to[chosen->places[i]] = from[i];
}

typedef struct {
    double value, minus_one;
} Exponential;

/* exp(x) and exp(x) - 1, for x up to 600, and down to where the first underflows. */
INLINE Exponential exponential(double x)
{
    const double log_two_head = 0x1.62e42feep-1, log_two_rest = 0x1.a39ef35793c76p-33;
    /* Adding this rounds to a whole number k, and leaves the exponent field of 2^(k + 100). */
    const double rounder = 0x1.8p52 + (1023 + 100);
    double within = at_least(x, -746), power = within * (1 / LOG_TWO) + rounder;
    double k = power - rounder;
    double r = (within - k * log_two_head) - k * log_two_rest, r2 = r * r, r4 = r2 * r2;
    double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    double high = (1.0 / 3628800 + r * (1.0 / 39916800)) +
                  r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
    double growth = r + r2 * (low + r4 * (middle + r4 * high));
    uint64_t bits;
    memcpy(&bits, &power, sizeof bits);
    bits <<= 52;
    memcpy(&power, &bits, sizeof bits);
    power = x < -746 ? 0 : power;
    return (Exponential){
        .value = (power + power * growth) * 0x1p-100,
        .minus_one = power * 0x1p-100 * growth + (power * 0x1p-100 - 1),
    };
}
