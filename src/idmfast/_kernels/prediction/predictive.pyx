"""The counts among the next observations."""

from libc.math cimport INFINITY, exp, floor, log, log1p

from idmfast._kernels.chance.betas cimport Chance, EventCounts, chance_given
from idmfast._kernels.runtime.batch cimport (
    Batch, Bounds, Item, Operand, Row, Run, Scratch, by_distinct_items, by_distinct_runs, give_up,
    last_axis, number_in, ordered, put_bounds, put_in, stopping, take,
)
from idmfast._kernels.runtime.vector cimport CHUNK, Steps, add_step, loops
from idmfast._kernels.special.distributions cimport (
    ABOVE, BELOW, Beta, Share, Tail, beta_of, beta_order, excess_at, log_kernel_at, log_rising,
    precise_log_gamma, precise_log_rising, share, share_of, tail_of,
)
from idmfast._kernels.special.double_double cimport (
    DoubleDouble, accumulate, exact_sum, minus, plus, rounded, widen,
)
from idmfast._kernels.special.ties cimport has_fallen_to, has_risen_to
from idmfast._kernels.special.water cimport water_level

include "terms.pxi"
include "counts.pxi"
include "event.pxi"
include "tails.pxi"
