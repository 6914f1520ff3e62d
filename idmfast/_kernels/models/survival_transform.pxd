from idmfast._kernels.models.survival_sums cimport Hazard
from idmfast._kernels.special.complex_numbers cimport Complex

cdef enum:
    LANES = 8

# K = log M at a real c. The derivatives are multiplied by powers of c, so that none can overflow.
ctypedef struct Tilt:
    double c
    double value
    double slope  # c K'(c)
    double curvature  # c^2 K''(c), roughly

cdef Tilt tilt_at(const Hazard* hazard, double c) noexcept nogil
# Of minus the log of Beta(a, s). It keeps its relative precision as s vanishes.
cdef Complex log_beta_transform(double a, double s, Complex z) noexcept nogil
# M(z) exp(-z x) at z = c + offset, over its value at c, for LANES offsets of growing size.
cdef void transform_at(
    const Hazard* hazard, double c, double x, const Complex* offsets, Complex* out
) noexcept nogil
