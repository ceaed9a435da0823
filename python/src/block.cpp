#include "block.h"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "bindings.h"
#include "policy/env_source.h"
#include "settings/partial_config.h"

namespace qrush {
namespace {

int checked_thread_count(int threads) {
  Config checked;
  set(checked, "threads", std::to_string(threads));
  return thread_count(threads);
}

template <class Number, class Accepts>
std::vector<Number> read_numbers(nb::handle object, const char* name,
                                 std::span<const Py_ssize_t> shape, const Accepts& accepts,
                                 const auto& describe_accepted) {
  const NumberArray array(object, name);
  if (!std::ranges::equal(array.shape(), shape)) {
    throw UsageError(formatted("{} must have shape {}, not {}", name, shape_text(shape),
                               shape_text(array.shape())));
  }
  std::vector<Number> numbers(array.size());
  array.visit([&](const auto* values) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      const auto value = static_cast<double>(values[i]);
      if (!accepts(value)) {
        throw UsageError(
            formatted("{} must be {}, but one is {}", name, describe_accepted(), value));
      }
      numbers[i] = static_cast<Number>(value);
    }
  });
  return numbers;
}

}  // namespace

SharedThreads::SharedThreads(int threads) : pool(checked_thread_count(threads)) {}

BlockCall::BlockCall(const char* block_name, std::atomic_flag& busy, SharedThreads& threads)
    : busy_(busy), threads_(threads) {
  if (!busy.test_and_set()) return;
  throw UsageError(formatted(
      "this {} is in use by another thread; give each thread its own, or hold a lock", block_name));
}

std::vector<Py_ssize_t> batch_shape(std::optional<size_t> batch,
                                    std::initializer_list<size_t> items) {
  std::vector<Py_ssize_t> shape(items.begin(), items.end());
  if (batch) shape.insert(shape.begin(), static_cast<Py_ssize_t>(*batch));
  return shape;
}

std::vector<float> finite_floats(nb::handle object, const char* name,
                                 std::span<const Py_ssize_t> shape) {
  const auto fits = [](double value) {
    return std::abs(value) <= std::numeric_limits<float>::max();
  };
  return read_numbers<float>(object, name, shape, fits, [] { return "finite"; });
}

std::vector<int> whole_numbers(nb::handle object, const char* name,
                               std::span<const Py_ssize_t> shape, int first, int last) {
  return read_numbers<int>(
      object, name, shape,
      [&](double value) { return value >= first && value <= last && value == std::floor(value); },
      [&] { return formatted("whole numbers from {} to {}", first, last); });
}

void bind_blocks(nb::module_& module) {
  nb::class_<SharedThreads>(module, "Threads").def(nb::init<int>());
  module.def("native_env_settings", native_env_settings);
  bind_vector_env_block(module);
  bind_network_block(module);
  bind_replay_block(module);
}

}  // namespace qrush
