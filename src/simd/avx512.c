#include "vector.h"

#ifdef HAS_X86_VARIANTS
#define TARGET __attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl")))
#define LOOPS avx512_loops
#define NAME "avx512"
#include "loops.h"
#endif
