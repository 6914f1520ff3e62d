#include "vector.h"

#ifdef HAS_X86_VARIANTS
#define TARGET __attribute__((target("avx2,fma")))
#define LOOPS avx2_loops
#define NAME "avx2"
#include "loops.h"
#endif
