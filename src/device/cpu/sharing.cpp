#include "device/cpu/sharing.h"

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

// Calls `visit(Word(), offset)` for words that cover `bytes` bytes.
template <class Size, class Visit>
void for_each_word(Size bytes, const Visit& visit) {
  int at = 0;
  for (; at + 8 <= bytes; at += 8) visit(uint64_t(), at);
  for (; at + 4 <= bytes; at += 4) visit(uint32_t(), at);
  for (; at < bytes; ++at) visit(uint8_t(), at);
}

// One multiplication per word; with a general-purpose hash, hashing took longer than comparing.
template <class Size>
uint64_t hash_key(const uint8_t* key, Size key_bytes) {
  uint64_t hash = 0;
  for_each_word(key_bytes, [&]<class Word>(Word, int at) {
    hash = (std::rotl(hash, 23) + load_word<Word>(key + at)) * 0x9E3779B97F4A7C15;
  });
  return hash;
}

template <class Size>
bool keys_differ(const uint8_t* a, const uint8_t* b, Size key_bytes) {
  uint64_t difference = 0;
  for_each_word(key_bytes, [&]<class Word>(Word, int at) {
    difference |= load_word<Word>(a + at) ^ load_word<Word>(b + at);
  });
  return difference != 0;
}

// Numbers the distinct ones among the first `count` keys, and returns how many there are.
// `key_rows[key]` becomes each key's number, and `scratch.row_keys` the inverse.
int number_keys(const Scratch& scratch, uint32_t count, int key_size, uint32_t* key_rows) {
  uint32_t row_count = 0;
  with_common_size<8, 16, 36, 64>(key_size, [&, count, key_rows](auto key_bytes) {
    const uint8_t* keys = scratch.keys.data();
    const auto key = [=](size_t index) { return keys + index * key_bytes; };
    uint32_t* table = scratch.hash_table.data();
    uint32_t* row_keys = scratch.row_keys.data();
    const int shift = 64 - std::countr_zero(hash_table_size(count));
    // First each key's latest predecessor in its bucket. The table needs no clearing: an entry
    // left from other keys cannot name an equal earlier key, which would have replaced it.
    for (uint32_t i = 0; i < count; ++i) {
      key_rows[i] = std::exchange(table[hash_key(key(i), key_bytes) >> shift], i);
    }
    for (uint32_t i = 0; i < count; ++i) key_rows[i] = std::min(key_rows[i], i);
    uint32_t rows = 0;
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t earlier = key_rows[i];
      const uint32_t is_new = (earlier == i) | keys_differ(key(i), key(earlier), key_bytes);
      const uint32_t known_row = key_rows[earlier];
      key_rows[i] = known_row + is_new * (rows - known_row);
      row_keys[rows] = i;
      rows += is_new;
    }
    row_count = rows;
  });
  return static_cast<int>(row_count);
}

void link_tap(const uint32_t* inputs, size_t taps, uint32_t rows, const Scratch& scratch,
              Tap& tap) {
  uint32_t* last_user = scratch.last_user.data();
  uint32_t* next_user = tap.next_user.data();
  Product* products = tap.products.data();
  const uint32_t* row_keys = scratch.row_keys.data();
  size_t count = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    const uint32_t input_row = inputs[row_keys[row] * taps];
    const uint32_t earlier = std::exchange(last_user[input_row], row);
    next_user[row] = earlier;
    products[count].input_row = input_row;
    count += earlier == kNoUser ? 1 : 0;
  }
  for (size_t i = 0; i < count; ++i) {
    products[i].first_user = std::exchange(last_user[products[i].input_row], kNoUser);
  }
  tap.product_count = static_cast<int>(count);
}

// One line of cells, in every plane of every frame of a batch.
template <class Size>
struct CellLine {
  // Calls `visit(frame, offset of the line's top left corner)` for each plane of an observation.
  template <class Visit>
  void for_each_plane(int observation, const Visit& visit) const {
    for (int frame = 0; frame < input.frames; ++frame) {
      for (int plane = 0; plane < input.frame.channels; ++plane) {
        const size_t line = plane * input.frame.height + y * cell_height;
        visit(&frames[observation * input.frames + frame], line * input.frame.width);
      }
    }
  }

  void prefetch(int observation) const {
    for_each_plane(observation, [&](const uint8_t* const* frame, size_t top) {
      const size_t bytes = static_cast<size_t>(cell_height) * input.frame.width;
      for (size_t at = 0; at < bytes + 63; at += 64) __builtin_prefetch(*frame + top + at);
    });
  }

  // Sets a byte for each column of pixels that differs from the previous observation's.
  void mark_changes(int observation, uint8_t* changes) const {
    using Chunk [[gnu::vector_size(16)]] = uint8_t;
    const int width = cells * cell_width;
    const size_t line_bytes = input.frame.width;
    const auto mark = [&]<class Word>(Word change, int x) {
      for_each_plane(observation, [&](const uint8_t* const* frame, size_t top) {
        const uint8_t* now = frame[0] + top + x;
        const uint8_t* before = frame[-input.frames] + top + x;
        for (int line = 0; line < cell_height; ++line) {
          change |= load_word<Word>(now + line * line_bytes) ^
                    load_word<Word>(before + line * line_bytes);
        }
      });
      std::memcpy(changes + x, &change, sizeof(change));
    };
    if (width < static_cast<int>(sizeof(Chunk))) return for_each_word(width, mark);
    for (int x = 0; x < width; x += sizeof(Chunk)) {
      mark(Chunk(), std::min<int>(x, width - sizeof(Chunk)));
    }
  }

  void copy_cells(int observation, std::span<const uint32_t> chosen, uint8_t* keys) const {
    const size_t line_bytes = input.frame.width;
    const size_t stride = key_bytes;
    for_each_plane(observation, [&](const uint8_t* const* frame, size_t top) {
      const uint8_t* corner = *frame + top;
      uint8_t* key = std::exchange(keys, keys + cell_height * cell_width);
      for (const size_t x : chosen) {
        for (int line = 0; line < cell_height; ++line) {
          std::memcpy(key + line * cell_width, corner + line * line_bytes + x * cell_width,
                      cell_width);
        }
        key += stride;
      }
    });
  }

  Input input;
  Observations frames;
  int y;
  int cells;
  int key_bytes;
  Size cell_height;
  Size cell_width;
};

// Makes a key of each cell that differs from the previous observation's, writes each position's
// key to `position_keys`, and returns the number of keys.
template <class Size>
uint32_t collect_cells(const CellLine<Size> line, const Scratch& scratch, uint32_t* position_keys) {
  constexpr int kPrefetchDistance = 2;
  const int batch = static_cast<int>(line.frames.size()) / line.input.frames;
  uint8_t* changes = scratch.changes.data();
  uint32_t* changed_cells = scratch.key_rows.data();
  uint32_t key_count = 0;
  for (int observation = 0; observation < batch; ++observation, position_keys += line.cells) {
    if (observation + kPrefetchDistance < batch) line.prefetch(observation + kPrefetchDistance);
    if (observation == 0) {
      std::ranges::fill(scratch.changes, 1);
    } else {
      line.mark_changes(observation, changes);
      std::copy_n(position_keys - line.cells, line.cells, position_keys);
    }
    size_t changed = 0;
    for (int x = 0; x < line.cells; ++x) {
      uint64_t change = 0;
      for_each_word(line.cell_width, [&]<class Word>(Word, int at) {
        change |= load_word<Word>(changes + x * line.cell_width + at);
      });
      changed_cells[changed] = x;
      changed += change != 0 ? 1 : 0;
    }
    if (changed == 0) continue;
    uint8_t* keys = &scratch.keys[static_cast<size_t>(key_count) * line.key_bytes];
    // A key may be longer than its cell, and the space has held other keys.
    for (size_t i = 1; i <= changed; ++i) std::memset(keys + i * line.key_bytes - 8, 0, 8);
    line.copy_cells(observation, {changed_cells, changed}, keys);
    for (size_t i = 0; i < changed; ++i) position_keys[changed_cells[i]] = key_count++;
  }
  return key_count;
}

// Makes a key of the input rows in each position's window.
void collect_windows(const LayerView& layer, int batch, int y, const Scratch& scratch) {
  const LayerLayout& layout = layer.layout;
  with_common_size<1, 2, 3, 4>(layout.kernel_width, [&](auto kernel_width) {
    const size_t width = layout.output.width;
    const size_t input_width = layout.input.width;
    const size_t stride = layout.stride;
    const size_t window_size = layout.taps();
    for (int line = 0; line < layout.kernel_height; ++line) {
      const uint32_t* below = layer.input.bands[layout.input_line(y, line)].rows.data();
      uint32_t* window = reinterpret_cast<uint32_t*>(scratch.keys.data()) + line * kernel_width;
      for (int left = batch; left > 0; --left, below += input_width) {
        for (size_t x = 0; x < width; ++x, window += window_size) {
          std::memcpy(window, below + x * stride, kernel_width * sizeof(uint32_t));
        }
      }
    }
  });
}

// The rows of the bands under an output band. A null one lies in the padding.
using Lines = std::span<const uint32_t* const>;

// As collect_cells does for pixels: makes a key of each window that differs from the previous
// observation's. In the large maps of a residual network few do.
template <class Size>
uint32_t collect_changed_windows(const LayerLayout& layout, Size kernel_width, Lines lines,
                                 int batch, const Scratch& scratch, uint32_t* position_keys) {
  const int width = layout.output.width;
  const int input_width = layout.input.width;
  const int stride = layout.stride;
  const int padding = layout.padding;
  uint32_t* changes = scratch.padded_line.data();
  uint32_t* changed_windows = scratch.key_rows.data();
  auto* key = reinterpret_cast<uint32_t*>(scratch.keys.data());
  uint32_t key_count = 0;
  for (int observation = 0; observation < batch; ++observation, position_keys += width) {
    const int first = observation * input_width;
    std::fill_n(changes, input_width + 2 * padding, observation == 0 ? 1 : 0);
    if (observation > 0) {
      std::copy_n(position_keys - width, width, position_keys);
      for (const uint32_t* line : lines) {
        if (line == nullptr) continue;
        uint32_t* __restrict inside = changes + padding;
        for (int x = 0; x < input_width; ++x)
          inside[x] |= line[first + x] ^ line[first + x - input_width];
      }
    }
    size_t changed = 0;
    for (int x = 0; x < width; ++x) {
      uint32_t change = 0;
      for (int tap = 0; tap < kernel_width; ++tap) change |= changes[x * stride + tap];
      changed_windows[changed] = x;
      changed += change != 0 ? 1 : 0;
    }
    for (const uint32_t x : std::span(changed_windows, changed)) {
      position_keys[x] = key_count++;
      const int left = static_cast<int>(x) * stride - padding;
      const bool inside = left >= 0 && left + kernel_width <= input_width;
      for (const uint32_t* line : lines) {
        if (inside && line != nullptr) {
          std::memcpy(key, line + first + left, kernel_width * sizeof(uint32_t));
          key += kernel_width;
          continue;
        }
        for (int at = left; at < left + kernel_width; ++at) {
          *key++ = line != nullptr && at >= 0 && at < input_width ? line[first + at] : kPaddingRow;
        }
      }
    }
  }
  return key_count;
}

void share_lines(const LayerLayout& layout, Lines lines, int batch, Band& band,
                 const Scratch& scratch) {
  uint32_t key_count = 0;
  with_common_size<1, 3>(layout.kernel_width, [&](auto kernel_width) {
    key_count =
        collect_changed_windows(layout, kernel_width, lines, batch, scratch, band.rows.data());
  });
  const size_t size = lines.size() * layout.kernel_width;
  const int key_size = static_cast<int>(size * sizeof(uint32_t));
  uint32_t* key_rows = scratch.key_rows.data();
  band.row_count = number_keys(scratch, key_count, key_size, key_rows);
  for (uint32_t& row : band.rows.first(batch * layout.output.width)) row = key_rows[row];
  with_common_size<8, 36>(key_size, [&](auto key_bytes) {
    for (size_t row = 0; row < static_cast<size_t>(band.row_count); ++row) {
      std::memcpy(&band.windows[row * size],
                  &scratch.keys[size_t{scratch.row_keys[row]} * key_bytes], key_bytes);
    }
  });
}

}  // namespace

void share_cells(const Input& input, const LayerLayout& first, Observations observations, int y,
                 Band& band, const Scratch& scratch) {
  const int key_bytes = cell_key_bytes(first);
  const auto collect = [&]<class Size>(Size height, Size width) {
    const CellLine<Size> line{input, observations, y, first.input.width, key_bytes, height, width};
    return collect_cells(line, scratch, band.rows.data());
  };
  uint32_t key_count = 0;
  if (first.cell_height == first.cell_width) {
    with_common_size<1, 4>(first.cell_width, [&](auto side) { key_count = collect(side, side); });
  } else {
    key_count = collect(first.cell_height, first.cell_width);
  }

  uint32_t* key_rows = scratch.key_rows.data();
  band.row_count = number_keys(scratch, key_count, key_bytes, key_rows);
  const size_t positions = observations.size() / input.frames * first.input.width;
  for (uint32_t& row : band.rows.first(positions)) row = key_rows[row];
}

void share_products(const LayerView& layer, int batch, int y, const Scratch& scratch) {
  const LayerLayout& layout = layer.layout;
  Band& band = layer.output.bands[y];
  if (layout.flat) {  // Its rows and its tap were laid out once and for all.
    band.row_count = band.taps[0].product_count = batch;
    return;
  }
  collect_windows(layer, batch, y, scratch);
  const int taps = layout.taps();
  const int positions = batch * layout.output.width;
  if (layout.dense) {  // Whole observations seldom repeat.
    band.row_count = positions;
    std::iota(band.rows.begin(), band.rows.begin() + positions, 0);
    std::iota(scratch.row_keys.begin(), scratch.row_keys.begin() + positions, 0);
  } else {
    const int key_bytes = taps * static_cast<int>(sizeof(uint32_t));
    band.row_count = number_keys(scratch, positions, key_bytes, band.rows.data());
  }
  const auto* windows = reinterpret_cast<const uint32_t*>(scratch.keys.data());
  for (int tap = 0; tap < taps; ++tap) {
    link_tap(windows + tap, taps, band.row_count, scratch, band.taps[tap]);
  }
}

void share_windows(const LayerView& layer, int batch, int y, const Scratch& scratch) {
  const LayerLayout& layout = layer.layout;
  const std::span<const uint32_t*> lines = scratch.lines.first(layout.kernel_height);
  std::ranges::fill(lines, nullptr);
  for (auto [line, end] = layout.lines_inside(y); line < end; ++line) {
    lines[line] = layer.input.bands[layout.input_line(y, line)].rows.data();
  }
  share_lines(layout, lines, batch, layer.output.bands[y], scratch);
}

void share_pairs(const LayerView& layer, int batch, int y, const Scratch& scratch) {
  const std::array<const uint32_t*, 2> lines{layer.input.bands[y].rows.data(),
                                             layer.second.bands[y].rows.data()};
  share_lines(layer.layout, lines, batch, layer.output.bands[y], scratch);
}

}  // namespace qrush::cpu
