#include "vector.h"

#ifdef HAS_X86_VARIANTS
#define FEATURES "avx2,fma,avx512f,avx512dq,avx512vl"
/* Tuned for some processors, a compiler keeps to 256 bits unless it is asked for more. Clang's
   `target` has no such option: the width comes with the tuning, and min_vector_width allows it. */
#ifdef __clang__
#define TARGET __attribute__((target(FEATURES ",tune=x86-64"), min_vector_width(512)))
#else
#define TARGET __attribute__((target(FEATURES ",prefer-vector-width=512")))
#endif
#define LOOPS avx512_loops
#define NAME "avx512"
#include "loops.h"
#endif
