#include "base/arena.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/text.h"
#include "os/process.h"
#include "qrush/error.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace qrush {
namespace {

constexpr size_t kCacheLineBytes = 64;
// Address space costs nothing until it is touched.
constexpr size_t kMinRegionBytes = 8 * Arena::kHugePageBytes;

}  // namespace

void Arena::Unmap::operator()(void* region) const {
  ASAN_UNPOISON_MEMORY_REGION(region, bytes);
  os::unmap_pages(region, bytes);
}

void* Arena::take_bytes(size_t bytes) {
  // The spare line lets AddressSanitizer see overruns, and staggers equal arrays over cache sets.
  const size_t padded_bytes = round_up(bytes, kCacheLineBytes) + kCacheLineBytes;
  if (padded_bytes > free_bytes_) {
    free_bytes_ = std::max(padded_bytes, kMinRegionBytes) + kHugePageBytes;
    free_ = os::map_pages(free_bytes_);
    if (free_ == nullptr) {
      free_bytes_ = 0;
      throw Error(formatted("out of memory while allocating {} bytes", bytes));
    }
    regions_.emplace_back(free_, Unmap{free_bytes_});
    std::align(kHugePageBytes, padded_bytes, free_, free_bytes_);
  }
  auto* array = static_cast<std::byte*>(free_);
  ASAN_POISON_MEMORY_REGION(array + bytes, padded_bytes - bytes);
  free_ = array + padded_bytes;
  free_bytes_ -= padded_bytes;
  return array;
}

}  // namespace qrush
