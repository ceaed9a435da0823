#include "encoder.h"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"

namespace qrush {

Encoder::Encoder(nb::handle spaces) {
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
                                 .offset = numbers});
    part.elements = std::reduce(part.shape.begin(), part.shape.end(), size_t{1}, std::multiplies());
    numbers += nb::cast<size_t>(leaf.attr("encoded_size"));
  }
  const auto frame = nb::cast<std::vector<int>>(spaces.attr("frame_shape"));
  spec_.channels = frame[0];
  if (frame.size() == 1) return;
  spec_.kind = EnvSpec::Kind::kImage;
  spec_.height = frame[1];
  spec_.width = frame[2];
  if (nb::cast<bool>(spaces.attr("channels_last"))) interleaved_channels_ = parts_[0].shape.back();
}

std::optional<size_t> Encoder::encode(nb::handle observations, std::vector<uint8_t>& frames) const {
  frames.clear();
  if (!lists_observations(observations)) return append(observations, frames);
  size_t count = 0;
  for (const nb::handle observation : observations) {
    if (append(observation, frames)) throw UsageError("a list of observations holds a batch");
    ++count;
  }
  return count;
}

// Gymnasium batches tuples and dicts as one of arrays, but users also make lists of them.
bool Encoder::lists_observations(nb::handle observations) const {
  PyObject* const object = observations.ptr();
  if (parts_[0].path.empty() || PyTuple_Check(object) || PyDict_Check(object)) return false;
  if (sequence_length(observations) == 0) return PyList_Check(object);
  const nb::object first = observations[0];
  return PyDict_Check(first.ptr()) || PySequence_Check(first.ptr()) != 0;
}

std::optional<size_t> Encoder::append(nb::handle observations, std::vector<uint8_t>& frames) const {
  const size_t start = frames.size();
  const size_t frame_bytes = spec_.frame_bytes();
  std::optional<size_t> batch;
  for (const Part& part : parts_) {
    const NumberArray array(select(part, observations), "the observation");
    if (&part == parts_.data()) {
      batch = batch_size(part, array);
      frames.resize(start + batch.value_or(1) * frame_bytes);
    } else if (batch_size(part, array) != batch) {
      throw UsageError("the parts of a batch of observations differ in length");
    }
    array.visit([&](const auto* values) {
      for (size_t i = 0; i < batch.value_or(1); ++i, values += part.elements) {
        uint8_t* const frame = &frames[start + i * frame_bytes];
        if (spec_.kind == EnvSpec::Kind::kImage) {
          write_pixels(part, values, frame);
        } else {
          write_numbers(part, values, reinterpret_cast<float*>(frame) + part.offset);
        }
      }
    });
  }
  return batch;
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

std::optional<size_t> Encoder::batch_size(const Part& part, const NumberArray& array) {
  const std::span<const Py_ssize_t> shape = array.shape();
  if (std::ranges::equal(shape, part.shape) || (shape.empty() && part.elements == 1)) return {};
  if (!shape.empty() && std::ranges::equal(shape.subspan(1), part.shape)) return shape[0];
  throw UsageError(formatted("an observation has shape {}, but its space has shape {}",
                             shape_text(shape), shape_text(part.shape)));
}

template <class T>
void Encoder::write_pixels(const Part& part, const T* values, uint8_t* frame) const {
  if constexpr (std::is_same_v<T, uint8_t>) {
    if (part.whole) return write_planes(values, frame, std::identity());
  }
  write_planes(values, frame, [&](T value) {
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

template <class T, class ToByte>
void Encoder::write_planes(const T* values, uint8_t* frame, const ToByte& to_byte) const {
  const size_t stride = interleaved_channels_;
  const size_t area = static_cast<size_t>(spec_.height) * spec_.width;
  for (int channel = 0; channel < spec_.channels; ++channel, frame += area) {
    const T* const first = values + channel / stride * area * stride + channel % stride;
#pragma GCC unroll 8
    for (size_t i = 0; i < area; ++i) frame[i] = to_byte(first[i * stride]);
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
