#include "device/cpu/sharing.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <numeric>
#include <utility>

// What is shared is as good as random to a branch predictor, so these loops do not branch on it.

namespace qrush::cpu {
namespace {

template <class Word>
Word load_word(const uint8_t* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

template <class Size>
bool keys_equal(const uint8_t* a, const uint8_t* b, Size key_bytes) {
  uint64_t difference = 0;
  int at = 0;
  for (; at + 8 <= key_bytes; at += 8) {
    difference |= load_word<uint64_t>(a + at) ^ load_word<uint64_t>(b + at);
  }
  if (at < key_bytes) difference |= load_word<uint32_t>(a + at) ^ load_word<uint32_t>(b + at);
  return difference == 0;
}

// Numbers the distinct ones among the first `count` keys of `band`: `key_rows[key]` becomes each
// key's row, and `band.row_keys[row]` the first key of each row.
void number_keys(Band& band, uint32_t count, int key_size, uint32_t* key_rows) {
  with_common_size<16, 36, 64>(key_size, [&](auto key_bytes) {
    const uint8_t* keys = band.keys.data();
    const auto key = [&](size_t index) { return keys + index * key_bytes; };
    uint32_t* table = band.hash_table.data();
    uint32_t* row_keys = band.row_keys.data();
    const size_t bucket_mask = hash_table_size(count) - 1;
    // First each key's latest predecessor in its bucket. The table needs no clearing: an entry
    // left from another batch cannot name an equal earlier key, which would have replaced it.
    for (uint32_t i = 0; i < count; ++i) {
      uint32_t& bucket = table[XXH3_64bits(key(i), key_bytes) & bucket_mask];
      key_rows[i] = std::min(bucket, i);
      bucket = i;
    }
    uint32_t rows = 0;
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t earlier = key_rows[i];
      const uint32_t is_new = (earlier == i) | !keys_equal(key(i), key(earlier), key_bytes);
      const uint32_t known_row = key_rows[earlier];
      key_rows[i] = known_row + is_new * (rows - known_row);
      row_keys[rows] = i;
      rows += is_new;
    }
    band.row_count = static_cast<int>(rows);
  });
}

// changes[x] |= a[x] ^ b[x] over `lines` consecutive lines of `width` bytes.
template <class Lines>
void mark_changes(const uint8_t* a, const uint8_t* b, Lines lines, int line_bytes, int width,
                  uint8_t* __restrict changes) {
  for (int x = 0; x < width; ++x) {
    uint8_t change = changes[x];
    for (int line = 0; line < lines; ++line) {
      change |= a[line * line_bytes + x] ^ b[line * line_bytes + x];
    }
    changes[x] = change;
  }
}

void link_tap(const uint32_t* inputs, int taps, Band& band, Tap& tap) {
  uint32_t* last_user = band.last_user.data();
  uint32_t* next_user = tap.next_user.data();
  Product* products = tap.products.data();
  const uint32_t* row_keys = band.row_keys.data();
  const auto rows = static_cast<uint32_t>(band.row_count);
  int count = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    const uint32_t input_row = inputs[static_cast<size_t>(row_keys[row]) * taps];
    const uint32_t earlier = std::exchange(last_user[input_row], row);
    next_user[row] = earlier;
    products[count].input_row = input_row;
    count += earlier == kNoUser ? 1 : 0;
  }
  for (int i = 0; i < count; ++i) {
    products[i].first_user = std::exchange(last_user[products[i].input_row], kNoUser);
  }
  tap.product_count = count;
}

}  // namespace

void share_cells(const Input& input, const LayerLayout& first, Observations observations, int y,
                 Band& band) {
  const int batch = static_cast<int>(observations.size()) / input.frames;
  const int cells = first.input.width;
  const int line_bytes = input.frame.width;
  const size_t plane_bytes = static_cast<size_t>(input.frame.height) * line_bytes;
  const size_t top = static_cast<size_t>(y) * first.cell_height * line_bytes;
  const int key_bytes = cell_key_bytes(first);
  uint8_t* changes = band.changes.data();
  uint32_t* rows = band.rows.data();
  uint32_t* changed_cells = band.key_rows.data();

  // Only a cell that differs from the previous observation's gets a key of its own. Until the keys
  // are numbered, `rows` holds each position's key.
  uint32_t key_count = 0;
  const auto collect_keys = [&](auto cell_height, auto cell_width) {
    for (int observation = 0; observation < batch; ++observation, rows += cells) {
      const uint8_t* const* frames = &observations[observation * input.frames];
      const auto for_each_plane = [&](const auto& visit) {
        for (int frame = 0; frame < input.frames; ++frame) {
          for (int plane = 0; plane < input.frame.channels; ++plane) {
            visit(frame, plane * plane_bytes + top);
          }
        }
      };
      std::memset(changes, observation == 0 ? 1 : 0, band.changes.size());
      if (observation > 0) {
        std::copy_n(rows - cells, cells, rows);
        for_each_plane([&](int frame, size_t offset) {
          mark_changes(frames[frame] + offset, frames[frame - input.frames] + offset, cell_height,
                       line_bytes, cells * cell_width, changes);
        });
      }
      int changed = 0;
      for (int x = 0; x < cells; ++x) {
        uint8_t change = 0;
        for (int i = 0; i < cell_width; ++i) change |= changes[x * cell_width + i];
        changed_cells[changed] = x;
        changed += change != 0 ? 1 : 0;
      }
      uint8_t* keys = band.keys.data() + static_cast<size_t>(key_count) * key_bytes;
      for_each_plane([&](int frame, size_t offset) {
        for (int i = 0; i < changed; ++i) {
          const uint8_t* pixels = frames[frame] + offset + changed_cells[i] * cell_width;
          for (int line = 0; line < cell_height; ++line) {
            std::memcpy(keys + i * key_bytes + line * cell_width, pixels + line * line_bytes,
                        cell_width);
          }
        }
        keys += cell_height * cell_width;
      });
      for (int i = 0; i < changed; ++i) rows[changed_cells[i]] = key_count++;
    }
  };
  if (first.cell_height == first.cell_width) {
    with_common_size<4>(first.cell_width, [&](auto size) { collect_keys(size, size); });
  } else {
    collect_keys(first.cell_height, first.cell_width);
  }

  number_keys(band, key_count, key_bytes, band.key_rows.data());
  for (uint32_t& row : band.rows.first(batch * cells)) row = band.key_rows[row];
}

void share_windows(const LayerLayout& layer, const FeatureMap& input, int batch, int y,
                   Band& band) {
  const int taps = layer.taps();
  const int positions = batch * layer.output.width;
  auto* windows = reinterpret_cast<uint32_t*>(band.keys.data());
  with_common_size<1, 2, 3, 4>(layer.kernel_width, [&](auto kernel_width) {
    const int width = layer.output.width;
    const int stride = layer.stride;
    for (int line = 0; line < layer.kernel_height; ++line) {
      const uint32_t* below = input.bands[y * stride + line].rows.data();
      uint32_t* window = windows + line * kernel_width;
      for (int observation = 0; observation < batch; ++observation, below += input.grid.width) {
        for (int x = 0; x < width; ++x, window += taps) {
          std::memcpy(window, below + x * stride, kernel_width * sizeof(uint32_t));
        }
      }
    }
  });

  if (layer.dense) {  // Whole observations seldom repeat.
    band.row_count = positions;
    std::iota(band.rows.begin(), band.rows.begin() + positions, 0);
    std::iota(band.row_keys.begin(), band.row_keys.begin() + positions, 0);
  } else {
    number_keys(band, positions, taps * static_cast<int>(sizeof(uint32_t)), band.rows.data());
  }
  for (int tap = 0; tap < taps; ++tap) link_tap(windows + tap, taps, band, band.taps[tap]);
}

}  // namespace qrush::cpu
