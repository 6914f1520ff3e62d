from idmfast._kernels.beta cimport Beta, Share

cdef Share beta_order(const Beta* first, const Beta* second) noexcept nogil
