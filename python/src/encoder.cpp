#include "encoder.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"

namespace qrush {

Encoder::Encoder(nb::handle spaces) {
  const bool image = nb::cast<bool>(spaces.attr("image"));
  size_t numbers = 0;
  for (const nb::handle leaf : spaces.attr("parts")) {
    Part& part =
        parts_.emplace_back(Part{.path = nb::cast<std::vector<nb::object>>(leaf.attr("path")),
                                 .shape = nb::cast<std::vector<Py_ssize_t>>(leaf.attr("shape")),
                                 .sizes = nb::cast<std::vector<int64_t>>(leaf.attr("sizes")),
                                 .starts = nb::cast<std::vector<int64_t>>(leaf.attr("starts")),
                                 .shift = nb::cast<double>(leaf.attr("shift")),
                                 .scale = nb::cast<double>(leaf.attr("scale")),
                                 .whole = nb::cast<bool>(leaf.attr("whole")),
                                 .codes = nb::cast<std::vector<int>>(leaf.attr("codes")),
                                 .other_codes = nb::cast<bool>(leaf.attr("other_codes")),
                                 .offset = numbers});
    part.elements = std::reduce(part.shape.begin(), part.shape.end(), size_t{1}, std::multiplies());
    if (!image || parts_.size() > 1) numbers += nb::cast<size_t>(leaf.attr("encoded_size"));
  }
  const auto frame = nb::cast<std::vector<int>>(spaces.attr("frame_shape"));
  spec_.channels = frame[0];
  if (!image) return;
  spec_.numbers_beside_image = static_cast<int>(numbers);
  spec_.kind = EnvSpec::Kind::kImage;
  spec_.height = frame[1];
  spec_.width = frame[2];
  if (nb::cast<bool>(spaces.attr("channels_last"))) interleaved_channels_ = parts_[0].shape.back();
}

std::optional<size_t> Encoder::encode(nb::handle observations, std::vector<uint8_t>& frames) const {
  const Axes axes = encode(observations, 1, frames);
  return axes.empty() ? std::nullopt : std::optional(axes[0]);
}

Encoder::Axes Encoder::encode(nb::handle observations, size_t most_axes,
                              std::vector<uint8_t>& frames) const {
  frames.clear();
  return lists_observations(observations) ? append_list(observations, most_axes, frames)
                                          : append(observations, most_axes, frames);
}

Encoder::Axes Encoder::append_list(nb::handle observations, size_t most_axes,
                                   std::vector<uint8_t>& frames) const {
  Axes axes{0};
  for (const nb::handle observation : observations) {
    const Axes inner = most_axes > 1 && lists_observations(observation)
                           ? append_list(observation, most_axes - 1, frames)
                           : append(observation, most_axes, frames);
    if (inner.size() == most_axes) throw UsageError("a list of observations holds a batch");
    if (axes[0]++ == 0) axes.append_range(inner);
    if (!std::ranges::equal(inner, std::span(axes).subspan(1))) {
      throw UsageError("the stacks in a list of observations differ in length");
    }
  }
  return axes;
}

// Gymnasium batches tuples and dicts as one of arrays, but users also make lists of them.
bool Encoder::lists_observations(nb::handle observations) const {
  PyObject* const object = observations.ptr();
  if (parts_[0].path.empty() || PyTuple_Check(object) || PyDict_Check(object)) return false;
  if (sequence_length(observations) == 0) return PyList_Check(object);
  const nb::object first = observations[0];
  return PyDict_Check(first.ptr()) || PySequence_Check(first.ptr()) != 0;
}

Encoder::Axes Encoder::append(nb::handle observations, size_t most_axes,
                              std::vector<uint8_t>& frames) const {
  const size_t start = frames.size();
  const size_t frame_bytes = spec_.frame_bytes();
  Axes axes;
  size_t count = 1;
  for (const Part& part : parts_) {
    const NumberArray array(select(part, observations), "the observation");
    const bool first = &part == parts_.data();
    if (first) {
      axes = leading_axes(part, array, most_axes);
      count = array.size() / part.elements;
      frames.resize(start + count * frame_bytes);
    } else if (leading_axes(part, array, most_axes) != axes) {
      throw UsageError("the parts of a batch of observations differ in length");
    }
    array.visit([&](const auto* values) {
      for (size_t i = 0; i < count; ++i, values += part.elements) {
        uint8_t* const frame = &frames[start + i * frame_bytes];
        if (first && spec_.kind == EnvSpec::Kind::kImage) {
          part.codes.empty() ? write_pixels(part, values, frame) : write_codes(part, values, frame);
        } else {
          write_numbers(
              part, values,
              reinterpret_cast<float*>(frame + spec_.floats_offset_bytes()) + part.offset);
        }
      }
    });
  }
  return axes;
}

nb::object Encoder::select(const Part& part, nb::handle observations) {
  nb::object selected = nb::borrow(observations);
  for (const nb::object& key : part.path) {
    selected = nb::steal(PyObject_GetItem(selected.ptr(), key.ptr()));
    if (selected.is_valid()) continue;
    if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
    PyErr_Clear();
    throw UsageError(formatted("the observation has no item {}", nb::repr(key).c_str()));
  }
  return selected;
}

Encoder::Axes Encoder::leading_axes(const Part& part, const NumberArray& array, size_t most_axes) {
  const std::span<const Py_ssize_t> shape = array.shape();
  if (shape.empty() && part.elements == 1) return {};
  const size_t own = part.shape.size();
  if (shape.size() >= own && shape.size() <= own + most_axes &&
      std::ranges::equal(shape.last(own), part.shape)) {
    return {shape.begin(), shape.end() - static_cast<ptrdiff_t>(own)};
  }
  throw UsageError(formatted("an observation has shape {}, but its space has shape {}",
                             shape_text(shape), shape_text(part.shape)));
}

template <class T>
void Encoder::write_pixels(const Part& part, const T* values, uint8_t* frame) const {
  const size_t area = static_cast<size_t>(spec_.height) * spec_.width;
  const auto write_planes = [&](const auto& to_byte) {
    for_each_pixel(part, [=](size_t channel, size_t position, size_t index) {
      frame[channel * area + position] = to_byte(values[index]);
    });
  };
  if constexpr (std::is_same_v<T, uint8_t>) {
    if (part.whole) return write_planes(std::identity());
  }
  write_planes([&](T value) {
    const double level = (static_cast<double>(value) + part.shift) * part.scale;
    if (level > -0.5 && level < 255.5) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): the sum is positive, and lround is slow.
      const auto nearest = static_cast<uint8_t>(level + 0.5);
      if (!part.whole || nearest == level) return nearest;
    }
    throw UsageError(formatted(
        "a pixel is {}, but must be {}from {:g} to {:g}, as the observation space implies", value,
        part.whole ? "a whole number " : "", 0 - part.shift, 255 / part.scale - part.shift));
  });
}

// The frame holds zeros so far.
template <class T>
void Encoder::write_codes(const Part& part, const T* values, uint8_t* frame) const {
  const size_t area = static_cast<size_t>(spec_.height) * spec_.width;
  const size_t planes = part.codes.size() + (part.other_codes ? 1 : 0);
  for_each_pixel(part, [&](size_t channel, size_t position, size_t index) {
    const auto value = static_cast<double>(values[index]);
    if (value == 0) return;
    const size_t plane = std::ranges::find(part.codes, value) - part.codes.begin();
    const bool is_byte = value > 0 && value <= UINT8_MAX && value == std::floor(value);
    if (plane == part.codes.size() && !(part.other_codes && is_byte)) {
      throw UsageError(
          formatted("a cell is {}, but must be a whole number from {} to {}, as the observation "
                    "space implies",
                    value, std::min(part.codes.front(), 0),
                    part.other_codes ? UINT8_MAX : std::max(part.codes.back(), 0)));
    }
    frame[(channel * planes + plane) * area + position] =
        plane < part.codes.size() ? UINT8_MAX : static_cast<uint8_t>(value);
  });
}

// Calls `write(channel, position in its plane, index among the part's elements)`.
template <class Write>
void Encoder::for_each_pixel(const Part& part, const Write& write) const {
  const size_t stride = interleaved_channels_;
  const size_t area = static_cast<size_t>(spec_.height) * spec_.width;
  for (size_t channel = 0, channels = part.elements / area; channel < channels; ++channel) {
    const size_t first = channel / stride * area * stride + channel % stride;
#pragma GCC unroll 8
    for (size_t i = 0; i < area; ++i) write(channel, i, first + i * stride);
  }
}

template <class T>
void Encoder::write_numbers(const Part& part, const T* values, float* numbers) {
  if (part.sizes.empty()) {
    for (size_t i = 0; i < part.elements; ++i) {
      numbers[i] = static_cast<float>(static_cast<double>(values[i]) * part.scale);
    }
    return;
  }
  for (size_t i = 0; i < part.elements; numbers += part.sizes[i++]) {
    const double place = static_cast<double>(values[i]) - static_cast<double>(part.starts[i]);
    if (place < 0 || place >= static_cast<double>(part.sizes[i]) || place != std::floor(place)) {
      throw UsageError(formatted("an observation is {}, but its space has {} values from {} on",
                                 values[i], part.sizes[i], part.starts[i]));
    }
    numbers[static_cast<size_t>(place)] = 1;
  }
}

}  // namespace qrush
