/* Asks for memory ahead of its use, where the compiler can. */
#ifdef __GNUC__
#define prefetch __builtin_prefetch
#else
#define prefetch(address)
#endif
