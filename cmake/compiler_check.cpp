// Preprocesses only with a compiler that can build qrush. Clang may come with an old library.
#include <version>

#if (__GNUC__ < 16 && __clang_major__ < 22) || !defined(__cpp_lib_format_ranges)
#error
#endif
