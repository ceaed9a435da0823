#include "dataset_bindings.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "dataset/rows.h"
#include "encoder.h"
#include "numpy_array.h"

namespace qrush {
namespace {

nb::object datasets_function(const char* name) {
  return nb::module_::import_("qrush._datasets").attr(name);
}

/// Reads a qrush._datasets.Column. It is made and destroyed with the GIL held.
class PythonColumn {
 public:
  explicit PythonColumn(nb::handle column) : chunks_(nb::iter(column.attr("chunks"))) {
    if (!column.attr("spaces").is_none()) encoder.emplace(column.attr("spaces"));
  }

  void read(std::span<double> numbers) {
    while (!numbers.empty()) {
      if (unread_.empty()) with_usage_errors(nullptr, [&] { fetch(); });
      const size_t count = std::min(numbers.size(), unread_.size());
      std::ranges::copy(unread_.first(count), numbers.begin());
      unread_ = unread_.subspan(count);
      numbers = numbers.subspan(count);
    }
  }

  std::optional<Encoder> encoder;

 private:
  void fetch() {
    const nb::object chunk = chunks_.attr("__next__")();
    if (encoder) {
      const EnvSpec& spec = encoder->spec();
      const size_t rows = encoder->encode(chunk, frames_).value_or(1);
      const size_t size = frame_row_size(spec);
      chunk_.resize(rows * size);
      for (size_t i = 0; i < rows; ++i) {
        frame_to_row(spec, &frames_[i * spec.frame_bytes()], {&chunk_[i * size], size});
      }
    } else {
      const NumberArray array(chunk, "its entries");
      array.visit([&](const auto* data) { chunk_.assign(data, data + array.size()); });
    }
    unread_ = chunk_;
  }

  nb::object chunks_;
  std::vector<uint8_t> frames_;
  std::vector<double> chunk_;
  std::span<const double> unread_;
};

Arrays arrays_from_python(nb::handle columns) {
  Arrays arrays;
  for (const auto [name, column] : nb::cast<nb::dict>(columns)) {
    const auto reader = share_without_gil<PythonColumn>(column);
    ArrayStream array{nb::cast<std::vector<int64_t>>(column.attr("shape")),
                      std::bind_front(&PythonColumn::read, reader),
                      nb::cast<std::string>(column.attr("type"))};
    if (reader->encoder) {
      array.shape.push_back(static_cast<int64_t>(frame_row_size(reader->encoder->spec())));
    }
    arrays[nb::cast<std::string>(name)] = [array] { return array; };
  }
  return arrays;
}

/// By name, each array's shape, its type, and a function that opens it as a function from a count
/// of rows to their numbers.
nb::dict arrays_to_python(const Arrays& arrays) {
  nb::dict described;
  for (const auto& [name, open] : arrays) {
    const ArrayStream array = open();
    const auto row_size =
        std::reduce(array.shape.begin() + 1, array.shape.end(), size_t{1}, std::multiplies());
    const auto open_in_python = [open, row_size] {
      return nb::cpp_function([read = open().read, row_size](size_t rows) {
        std::vector<double> numbers(rows * row_size);
        read(numbers);
        return to_numpy(std::move(numbers), rows, {row_size});
      });
    };
    described[name.c_str()] =
        nb::make_tuple(array.shape, array.type, nb::cpp_function(open_in_python));
  }
  return described;
}

}  // namespace

EnvSource with_python_datasets(EnvSource source, nb::handle spaces, nb::handle given) {
  if (spaces.is_none() && given.is_none()) return source;
  const auto held = share_without_gil<nb::tuple>(nb::make_tuple(spaces, given));
  source.open_dataset = [held](const std::string& path) {
    return with_usage_errors(nullptr, [&] {
      const nb::object data = (*held)[1].is_none() ? nb::cast(path) : nb::object((*held)[1]);
      return arrays_from_python(datasets_function("to_learn_from")(data, (*held)[0]));
    });
  };
  if (spaces.is_none()) return source;
  source.decode_dataset = [held](const Arrays& arrays) {
    return in_python(nullptr, [&] {
      return arrays_from_python(datasets_function("decoded")(arrays_to_python(arrays), (*held)[0]));
    });
  };
  return source;
}

}  // namespace qrush
