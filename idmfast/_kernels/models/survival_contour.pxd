from idmfast._kernels.models.survival_sums cimport Cumulants, Hazard
from idmfast._kernels.special.beta cimport Tail

# All give NaN where the rule fails its checks. `rough` needs only the second cumulant.
cdef double contour_tail(
    const Hazard* hazard, const Cumulants* rough, Tail side, double x
) noexcept nogil
# What the Beta adds to the upper tail of the exponentials alone.
cdef double contour_excess(const Hazard* hazard, double x) noexcept nogil
cdef double contour_quantile(
    const Hazard* hazard, const Cumulants* rough, Tail side, double tail
) noexcept nogil
