/* What the Beta loops take and give. Each takes 1 to BETA_BLOCK entries, and pads them itself. */
#ifndef IDMFAST_BETA_BLOCKS_H
#define IDMFAST_BETA_BLOCKS_H

/* At most CHUNK. The loops keep blocks on the stack, which cannot grow when memory is short. */
#define BETA_BLOCK 128
/* A little more, so that the arrays of a block do not compete for the same lines of the cache. */
#define BETA_ROOM (BETA_BLOCK + 8)

/* The range of the loops, besides counts of 0. The unscaled terms of the fraction stay finite up to
   the greatest total, and each ratio whose logarithm is taken stays a normal number. */
#define LEAST_BETA_COUNT 1e-200
#define LEAST_BETA_TOTAL 1e-15
#define MOST_BETA_TOTAL 1e12
#define LEAST_POINT 1e-290

/* Betas, each at a point x = 1 - y. */
typedef struct {
    double a[BETA_ROOM], b[BETA_ROOM], x[BETA_ROOM], y[BETA_ROOM];
    /* Found: b x - a y, the kernel x^a y^b / B(a, b), its peak, and the tails. */
    double excess[BETA_ROOM], log_peak[BETA_ROOM], log_kernel[BETA_ROOM], kernel[BETA_ROOM];
    double below[BETA_ROOM], above[BETA_ROOM];
} BetaLanes;

/* Chances between Beta(inside, outside + s) and Beta(inside + s, outside), each at a threshold. */
typedef struct {
    double inside[BETA_ROOM], outside[BETA_ROOM], s[BETA_ROOM], u[BETA_ROOM];
    double lower[BETA_ROOM], upper[BETA_ROOM]; /* found */
} ChanceRows;

/* Betas, each with the log of a lower tail of at most one half, and that tail's normal deviate. */
typedef struct {
    double a[BETA_ROOM], b[BETA_ROOM], log_tail[BETA_ROOM], deviate[BETA_ROOM];
    double x[BETA_ROOM], y[BETA_ROOM]; /* found */
} BetaTargets;

#endif
