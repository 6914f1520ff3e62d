#include "vector.h"

#define TARGET
#define LOOPS portable_loops
#define NAME "portable"
#include "loops.h"

int supported_loops(const Loops *found[3])
{
    int count = 0;
    found[count++] = &portable_loops;
#ifdef HAS_X86_VARIANTS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        found[count++] = &avx2_loops;
    if (count == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        found[count++] = &avx512_loops;
#endif
    return count;
}
