from idmfast._kernels.special.distributions cimport Beta, Share

cdef Share count_tails(const Beta* chance, double m, double j) noexcept nogil
