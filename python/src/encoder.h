#pragma once

#include <optional>
#include <vector>

#include "number_array.h"
#include "qrush/env.h"

namespace qrush {

/// Turns the observations of a Gymnasium space into frames. It is used with the GIL held.
class Encoder {
 public:
  /// The extents of the axes that come before those of one observation.
  using Axes = std::vector<size_t>;

  /// `spaces` is a qrush._spaces.Spaces.
  explicit Encoder(nb::handle spaces);

  /// The kind and size of a frame; no actions.
  const EnvSpec& spec() const { return spec_; }

  /// Replaces `frames` with one observation or a batch. Returns the size if it is a batch. Throws
  /// UsageError for anything that is not of the space's shape.
  std::optional<size_t> encode(nb::handle observations, std::vector<uint8_t>& frames) const;

  /// The same with up to `most_axes` axes, such as those of a batch of stacks.
  Axes encode(nb::handle observations, size_t most_axes, std::vector<uint8_t>& frames) const;

 private:
  /// A leaf of the space; see qrush._spaces.Part.
  struct Part {
    std::vector<nb::object> path;
    std::vector<Py_ssize_t> shape;
    std::vector<int64_t> sizes;
    std::vector<int64_t> starts;
    double shift = 0;
    double scale = 1;
    bool whole = false;
    std::vector<int> codes;
    bool other_codes = false;
    size_t elements = 1;
    /// Where its numbers begin among a frame's floats.
    size_t offset = 0;
  };

  bool lists_observations(nb::handle observations) const;
  Axes append(nb::handle observations, size_t most_axes, std::vector<uint8_t>& frames) const;
  Axes append_list(nb::handle observations, size_t most_axes, std::vector<uint8_t>& frames) const;
  static nb::object select(const Part& part, nb::handle observations);
  static Axes leading_axes(const Part& part, const NumberArray& array, size_t most_axes);

  template <class T>
  void write_pixels(const Part& part, const T* values, uint8_t* frame) const;
  template <class T>
  void write_codes(const Part& part, const T* values, uint8_t* frame) const;
  template <class Write>
  void for_each_pixel(const Part& part, const Write& write) const;
  template <class T>
  static void write_numbers(const Part& part, const T* values, float* numbers);

  std::vector<Part> parts_;
  EnvSpec spec_;
  /// The values that lie side by side for each pixel: one, unless channels come last.
  size_t interleaved_channels_ = 1;
};

}  // namespace qrush
