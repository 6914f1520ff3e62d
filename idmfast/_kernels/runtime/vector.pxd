cdef extern from "vector.h" nogil:
    enum: CHUNK, BETA_LANES, ENTROPY_LANES
    const double LARGEST

    ctypedef struct Loops:
        const char* name
        bint (*all_within)(const double*, ptrdiff_t, double, double) noexcept nogil
        double (*sum)(const double*, ptrdiff_t) noexcept nogil
        void (*event_bounds)(
            const double*, ptrdiff_t, const double*, ptrdiff_t, double, double*, double*
        ) noexcept nogil
        bint (*row_bounds)(
            const double*, ptrdiff_t, ptrdiff_t, double, double*, double*
        ) noexcept nogil
        void (*normalizer_parts)(
            const double*, ptrdiff_t, ptrdiff_t, double*, double*, double*
        ) noexcept nogil
        void (*normalizer_finish)(
            const double*, const double*, const double*, ptrdiff_t, ptrdiff_t, double*
        ) noexcept nogil
        void (*entropy_terms)(double*, ptrdiff_t) noexcept nogil
        void (*short_entropies)(
            double (*)[ENTROPY_LANES], ptrdiff_t, const double*, double*, double*
        ) noexcept nogil
        void (*beta_tails)(
            const double*, const double*, const double*, const double*, double*, double*
        ) noexcept nogil

cdef const Loops* loops() noexcept nogil
