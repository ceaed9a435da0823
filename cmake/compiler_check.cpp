// Preprocesses only with a compiler that can build qrush. Clang may come with an old library.
#include <version>

// conda-forge has no later GCC for these.
#if defined(_WIN32) || defined(__aarch64__)
#define OLDEST_GCC 15
#else
#define OLDEST_GCC 16
#endif

#if (__GNUC__ < OLDEST_GCC && __clang_major__ < 22) || !defined(__cpp_lib_format_ranges)
#error
#endif
