/* Rough expected utilities of many actions, to screen them. A bound is sums + unit * spare. */

/* The categories that one pass adds. Their counts and rows still fit in the registers. */
#define CATEGORIES_AT_ONCE 6

INLINE void add_categories(const double *counts, const ptrdiff_t *columns, ptrdiff_t start,
                           int size, const double *table, ptrdiff_t actions, double *restrict out,
                           int is_first)
{
    const double *rows[CATEGORIES_AT_ONCE];
    for (int j = 0; j < size; j++)
        rows[j] = table + (columns ? columns[start + j] : start + j) * actions;
    for (ptrdiff_t action = 0; action < actions; action++) {
        double total = is_first ? 0 : out[action];
        for (int j = 0; j < size; j++)
            total += counts[start + j] * rows[j][action];
        out[action] = total;
    }
}

static TARGET void utility_sums(const double *counts, const ptrdiff_t *columns, ptrdiff_t n,
                                const double *table, ptrdiff_t actions, double *restrict out)
{
    ptrdiff_t i = n % CATEGORIES_AT_ONCE;
    /* A constant size lets the compiler vectorise across the actions. */
    switch (i) {
    case 0: add_categories(counts, columns, 0, 0, table, actions, out, 1); break;
    case 1: add_categories(counts, columns, 0, 1, table, actions, out, 1); break;
    case 2: add_categories(counts, columns, 0, 2, table, actions, out, 1); break;
    case 3: add_categories(counts, columns, 0, 3, table, actions, out, 1); break;
    case 4: add_categories(counts, columns, 0, 4, table, actions, out, 1); break;
    default: add_categories(counts, columns, 0, 5, table, actions, out, 1);
    }
    for (; i < n; i += CATEGORIES_AT_ONCE)
        add_categories(counts, columns, i, CATEGORIES_AT_ONCE, table, actions, out, 0);
}

static TARGET double greatest_bound(const double *sums, const double *spare, double unit,
                                    ptrdiff_t n)
{
    double tops[LANES], top = -INFINITY;
    for (int j = 0; j < LANES; j++)
        tops[j] = -INFINITY;
    ptrdiff_t i = 0;
    for (; i + 2 * LANES <= n; i += 2 * LANES)
#pragma GCC unroll 1 /* unrolled, the maxima would stay scalar */
        for (int j = 0; j < LANES; j++) {
            double one = sums[i + j] + unit * spare[i + j];
            double other = sums[i + LANES + j] + unit * spare[i + LANES + j];
            one = one > other ? one : other;
            tops[j] = one > tops[j] ? one : tops[j];
        }
    for (; i < n; i++) {
        double bound = sums[i] + unit * spare[i];
        top = bound > top ? bound : top;
    }
    for (int j = 0; j < LANES; j++)
        top = tops[j] > top ? tops[j] : top;
    return top;
}

static TARGET ptrdiff_t flag_bounds(const double *sums, const double *spare, double unit,
                                    ptrdiff_t n, double low, double high,
                                    unsigned char *restrict reached)
{
    ptrdiff_t between = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        double bound = sums[i] + unit * spare[i];
        reached[i] = bound >= low;
        between += (bound >= low) & (bound <= high);
    }
    return between;
}
