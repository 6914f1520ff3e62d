/* log B of rows. dirichlet/normalizer.pxi has the reasoning, and handles long rows. */
#include "prefetch.h"

/* Numbers handled between two passes, few enough to stay in the first-level cache. */
#define BLOCK NORMALIZER_CHUNK
/* Rows up to this length are laid out by column, so that each lane of a vector has a row. */
#define SHORT_ROW 32
/* Terms may exceed a log-normaliser this many times before their rounding reaches 1e-13 of it. */
#define MOST_CANCELLATION 150

/* This reads no memory for long, so it fetches the `ahead` numbers that come `next` meanwhile. */
INLINE void all_log_gammas_apart(double *x, ptrdiff_t n, double *factors, const double *next,
                                 ptrdiff_t ahead)
{
    const ptrdiff_t size = CHUNK / 4;
    n = padded(x, n);
    for (ptrdiff_t at = 0, fetched = 0; at < n; at += size) {
        for (; fetched < smaller(ahead, 2 * (at + size)); fetched += LANES)
            prefetch((const void *)((uintptr_t)next + fetched * sizeof(double)));
        log_gammas_apart(x + at, smaller(size, n - at), factors + at);
    }
}

/* Adds up columns of `rows` numbers, which it overwrites. It works by halves, since in a running
   sum the roundings of equal terms would all fall the same way. */
INLINE void sum_columns(double *restrict x, ptrdiff_t rows, ptrdiff_t columns, double *restrict out)
{
    for (; columns > 1; columns -= columns / 2) {
        const double *later = x + (columns - columns / 2) * rows;
        for (ptrdiff_t i = 0; i < columns / 2 * rows; i++)
            x[i] += later[i];
    }
    for (ptrdiff_t row = 0; row < rows; row++)
        out[row] = columns ? x[row] : 0;
}

INLINE void parts_by_column(const double *restrict alpha, ptrdiff_t rows, ptrdiff_t k,
                            double *restrict largest, double *restrict rest,
                            double *restrict log_gammas, double *restrict products)
{
    double others[BLOCK + LANES], factors[BLOCK + LANES], addends[BLOCK];
    for (ptrdiff_t row = 0; row < rows; row++) {
        largest[row] = alpha[row * k];
        products[row] = 1;
    }
    for (ptrdiff_t j = 0; j < k - 1; j++)
        for (ptrdiff_t row = 0; row < rows; row++) {
            others[j * rows + row] = keep_larger(largest + row, alpha[row * k + j + 1]);
            addends[j * rows + row] = others[j * rows + row];
        }
    sum_columns(addends, rows, k - 1, rest);
    all_log_gammas_apart(others, rows * (k - 1), factors, alpha + rows * k, rows * k);
    sum_columns(others, rows, k - 1, log_gammas);
    for (ptrdiff_t j = 0; j < k - 1; j++)
        for (ptrdiff_t row = 0; row < rows; row++)
            products[row] *= factors[j * rows + row];
}

/* Returns the largest of k >= LANES values, and writes the k - 1 others. */
INLINE double set_aside_largest(const double *restrict x, ptrdiff_t k, double *restrict others)
{
    double lane[LANES];
    ptrdiff_t i;
    memcpy(lane, x, sizeof lane);
    for (i = LANES; i + LANES <= k; i += LANES)
#pragma GCC unroll 1
        for (int j = 0; j < LANES; j++)
            others[i - 1 + j] = keep_larger(lane + j, x[i + j]);
    double largest = lane[0];
    for (int j = 1; j < LANES; j++)
        others[j - 1] = keep_larger(&largest, lane[j]);
    for (; i < k; i++)
        others[i - 1] = keep_larger(&largest, x[i]);
    return largest;
}

INLINE double product(const double *x, ptrdiff_t n)
{
    double lane[LANES] = {1, 1, 1, 1, 1, 1, 1, 1}, tail = 1;
    ptrdiff_t i = 0;
    for (; i + LANES <= n; i += LANES)
#pragma GCC unroll 1
        for (int j = 0; j < LANES; j++)
            lane[j] *= x[i + j];
    for (; i < n; i++)
        tail *= x[i];
    return ((lane[0] * lane[4]) * (lane[2] * lane[6])) *
           ((lane[1] * lane[5]) * (lane[3] * lane[7])) * tail;
}

/* Chunk by chunk, so that no lane's rounding builds up for long. */
INLINE double long_sum(const double *x, ptrdiff_t n)
{
    double total = 0;
    for (ptrdiff_t at = 0; at < n; at += CHUNK)
        total += sum_inline(x + at, smaller(CHUNK, n - at));
    return total;
}

INLINE void parts_by_row(const double *restrict alpha, ptrdiff_t rows, ptrdiff_t k,
                         double *restrict largest, double *restrict rest,
                         double *restrict log_gammas, double *restrict products)
{
    double others[BLOCK + LANES], factors[BLOCK + LANES];
    for (ptrdiff_t row = 0; row < rows; row++)
        largest[row] = set_aside_largest(alpha + row * k, k, others + row * (k - 1));
    for (ptrdiff_t row = 0; row < rows; row++)
        rest[row] = long_sum(others + row * (k - 1), k - 1);
    all_log_gammas_apart(others, rows * (k - 1), factors, alpha + rows * k, rows * k);
    for (ptrdiff_t row = 0; row < rows; row++) {
        log_gammas[row] = long_sum(others + row * (k - 1), k - 1);
        products[row] = product(factors + row * (k - 1), k - 1);
    }
}

static TARGET void normalizer_parts(const double *alpha, ptrdiff_t rows, ptrdiff_t k,
                                    double *largest, double *rest, double *log_gammas)
{
    double products[CHUNK];
    ptrdiff_t most = k <= SHORT_ROW ? BLOCK / k / LANES * LANES : BLOCK / k;
    for (ptrdiff_t at = 0; at < rows; at += most) {
        ptrdiff_t count = smaller(most, rows - at);
        if (k <= SHORT_ROW)
            parts_by_column(alpha + at * k, count, k, largest + at, rest + at, log_gammas + at,
                            products + at);
        else
            parts_by_row(alpha + at * k, count, k, largest + at, rest + at, log_gammas + at,
                         products + at);
    }
    logs(products, padded(products, rows));
    for (ptrdiff_t row = 0; row < rows; row++)
        log_gammas[row] -= products[row];
}

static TARGET void normalizer_finish(double *largest, double *rest, const double *log_gammas,
                                     ptrdiff_t rows, ptrdiff_t k, double *out)
{
    /* Whatever its own size, each log-gamma is a difference of terms near 4, and the step of terms
       near 20. */
    double hidden_terms = 4.0 * (double)k + 16, steps[CHUNK];
    log_gamma_steps(largest, rest, rows, steps);
    for (ptrdiff_t row = 0; row < rows; row++) {
        double value = log_gammas[row] - steps[row];
        double magnitude = fabs(log_gammas[row]) + fabs(steps[row]) + hidden_terms;
        double allowed = MOST_CANCELLATION * (fabs(value) > 1 ? fabs(value) : 1);
        int sound = (magnitude <= allowed) & (largest[row] > 0) & (largest[row] <= LARGEST);
        out[row] = sound ? value : NAN;
    }
}
