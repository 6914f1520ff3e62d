/* The bodies behind vector.h. Each variant defines TARGET, LOOPS and NAME, then includes this. */
#include <math.h>

#ifdef __GNUC__
#define INLINE static inline TARGET __attribute__((always_inline))
#else
#define INLINE static inline
#endif

#include "log_gamma.h"

#include "beta.h"

#define LANES 8
/* Numbers handled between two passes, few enough to stay in the first-level cache. */
#define BLOCK 1024
/* Terms may exceed a log-normaliser this many times before their rounding reaches 1e-13 of it. */
#define MOST_CANCELLATION 150

INLINE ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

static TARGET int all_within(const double *x, ptrdiff_t n, double low, double high)
{
    int64_t outside = 0;
    for (ptrdiff_t i = 0; i < n; i++)
        outside |= !(x[i] >= low) | !(x[i] <= high);
    return !outside;
}

INLINE double sum_inline(const double *x, ptrdiff_t n)
{
    double total = 0;
    ptrdiff_t i = 0;
    if (n >= 2 * LANES) {
        double lane[LANES] = {0};
        for (; i + 2 * LANES <= n; i += 2 * LANES)
            for (int j = 0; j < LANES; j++)
                lane[j] += x[i + j] + x[i + LANES + j];
        total = ((lane[0] + lane[4]) + (lane[2] + lane[6])) +
                ((lane[1] + lane[5]) + (lane[3] + lane[7]));
    }
    double tail = 0;
    for (; i < n; i++)
        tail += x[i];
    return total + tail;
}

static TARGET double sum(const double *x, ptrdiff_t n) { return sum_inline(x, n); }

INLINE void divide(const double *restrict x, ptrdiff_t n, const double *total, ptrdiff_t total_step,
                   double s, double *restrict lower, double *restrict upper)
{
    for (ptrdiff_t i = 0; i < n; i++) {
        double strength = total[i * total_step] + s;
        lower[i] = x[i] / strength;
        upper[i] = (x[i] + s) / strength;
    }
}

static TARGET void event_bounds(const double *x, ptrdiff_t n, const double *total,
                                ptrdiff_t total_step, double s, double *lower, double *upper)
{
    if (total_step)
        divide(x, n, total, 1, s, lower, upper);
    else
        divide(x, n, total, 0, s, lower, upper);
}

INLINE void divide_rows(const double *restrict x, ptrdiff_t rows, ptrdiff_t k, double s,
                        double *restrict lower, double *restrict upper)
{
    for (ptrdiff_t at = 0; at < rows * k; at += k) {
        double total = sum_inline(x + at, k);
        divide(x + at, k, &total, 0, s, lower + at, upper + at);
    }
}

static TARGET int row_bounds(const double *x, ptrdiff_t rows, ptrdiff_t k, double s, double *lower,
                             double *upper)
{
    for (ptrdiff_t row = 0; row < rows; row += CHUNK / k) {
        ptrdiff_t count = smaller(CHUNK / k, rows - row), at = row * k;
        if (!all_within(x + at, count * k, 0, LARGEST))
            return 0;
        /* A constant length lets the compiler vectorise across short rows. */
        switch (k) {
        case 2: divide_rows(x + at, count, 2, s, lower + at, upper + at); break;
        case 3: divide_rows(x + at, count, 3, s, lower + at, upper + at); break;
        case 4: divide_rows(x + at, count, 4, s, lower + at, upper + at); break;
        default: divide_rows(x + at, count, k, s, lower + at, upper + at);
        }
    }
    return 1;
}

/* Keeps the larger of *held and x, and returns the other. A NaN is never dropped. */
INLINE double keep_larger(double *held, double x)
{
    double other = x < *held ? x : *held;
    *held = *held > x ? *held : x;
    return x == x ? other : x;
}

/* Returns the largest of k values, and writes the k - 1 others. */
INLINE double set_aside_largest(const double *restrict x, ptrdiff_t k, double *restrict others)
{
    double largest = x[0];
    ptrdiff_t i = 1;
    if (k >= 2 * LANES) {
        double lane[LANES];
        memcpy(lane, x, sizeof lane);
        for (i = LANES; i + LANES <= k; i += LANES)
#pragma GCC unroll 1
            for (int j = 0; j < LANES; j++)
                others[i - 1 + j] = keep_larger(lane + j, x[i + j]);
        largest = lane[0];
        for (int j = 1; j < LANES; j++)
            others[j - 1] = keep_larger(&largest, lane[j]);
    }
    for (; i < k; i++)
        others[i - 1] = keep_larger(&largest, x[i]);
    return largest;
}

INLINE void parts_of_block(const double *restrict alpha, ptrdiff_t rows, ptrdiff_t k,
                           double *restrict largest, double *restrict rest,
                           double *restrict log_gammas)
{
    double others[BLOCK + LANES];
    ptrdiff_t n = rows * (k - 1);
    for (ptrdiff_t row = 0; row < rows; row++)
        largest[row] = set_aside_largest(alpha + row * k, k, others + row * (k - 1));
    for (ptrdiff_t row = 0; row < rows; row++)
        rest[row] = sum_inline(others + row * (k - 1), k - 1);
    /* Whole vectors only: a scalar remainder could round differently, and is slow. */
    for (; n % LANES; n++)
        others[n] = 1;
    for (ptrdiff_t i = 0; i < n; i++)
        others[i] = others[i] > 0 ? log_gamma(others[i]) : NAN;
    for (ptrdiff_t row = 0; row < rows; row++)
        log_gammas[row] = sum_inline(others + row * (k - 1), k - 1);
}

static TARGET void normalizer_parts(const double *alpha, ptrdiff_t rows, ptrdiff_t k,
                                    double *largest, double *rest, double *log_gammas)
{
    for (ptrdiff_t row = 0; row < rows; row += BLOCK / k) {
        ptrdiff_t count = smaller(BLOCK / k, rows - row);
        const double *block = alpha + row * k;
        switch (k) {
        case 2: parts_of_block(block, count, 2, largest + row, rest + row, log_gammas + row); break;
        case 3: parts_of_block(block, count, 3, largest + row, rest + row, log_gammas + row); break;
        case 4: parts_of_block(block, count, 4, largest + row, rest + row, log_gammas + row); break;
        default: parts_of_block(block, count, k, largest + row, rest + row, log_gammas + row);
        }
    }
}

static TARGET void normalizer_finish(const double *largest, const double *rest,
                                     const double *log_gammas, ptrdiff_t rows, ptrdiff_t k,
                                     double *out)
{
    /* Each log-gamma is a difference of terms near 10, whatever its own size. */
    double hidden_terms = 10.0 * (double)k;
    for (ptrdiff_t row = 0; row < rows; row++) {
        double step = log_gamma_step(largest[row], rest[row]);
        double value = log_gammas[row] - step;
        double magnitude = fabs(log_gammas[row]) + fabs(step) + hidden_terms;
        double allowed = MOST_CANCELLATION * (fabs(value) > 1 ? fabs(value) : 1);
        int sound = (magnitude <= allowed) & (largest[row] > 0) & (largest[row] <= LARGEST);
        out[row] = sound ? value : NAN;
    }
}

#include "entropy.h"

const Loops LOOPS = {
    .name = NAME,
    .all_within = all_within,
    .sum = sum,
    .event_bounds = event_bounds,
    .row_bounds = row_bounds,
    .normalizer_parts = normalizer_parts,
    .normalizer_finish = normalizer_finish,
    .entropy_terms = entropy_terms,
    .short_entropies = short_entropies,
    .beta_tails = beta_tails,
};
