from idmfast._kernels.beta cimport Beta, Share

cdef Share count_tails(const Beta* chance, double m, double j) noexcept nogil
