#include "io/model_file.h"
#include "base/text.h"

#include <map>
#include <nlohmann/json.hpp>

#include "io/checksum.h"
#include "io/file.h"
#include "io/format_version.h"
#include "io/run_files.h"

namespace qrush {
namespace {

using nlohmann::json;
using Metadata = std::map<std::string, std::string>;

constexpr uint64_t kMaxModelHeaderBytes = 1 << 20;
constexpr int kMaxModelHeaderDepth = 8;

void require_sound(bool holds, const std::string& what) {
  if (!holds) throw Error("it is damaged: " + what);
}

json parse_shallow_json(const std::string& text) {
  return json::parse(text, [](int depth, json::parse_event_t, json&) {
    require_sound(depth <= kMaxModelHeaderDepth, "its header is nested too deeply");
    return true;
  });
}

json spec_to_json(const EnvSpec& spec) {
  json fields{{"image", spec.kind == EnvSpec::Kind::kImage},
              {"channels", spec.channels},
              {"height", spec.height},
              {"width", spec.width},
              {"history", spec.history},
              {"zero_padding", spec.padding == EnvSpec::Padding::kZeros},
              {"action_names", spec.action_names},
              {"masks_actions", spec.masks_actions}};
  if (spec.numbers_beside_image > 0) fields["numbers_beside_image"] = spec.numbers_beside_image;
  return fields;
}

template <class Integer>
Integer whole_number(const json& value) {
  require_sound(value.is_number_integer() && value == value.get<Integer>(), "bad number");
  return value.get<Integer>();
}

template <class Integer>
std::vector<Integer> whole_numbers(const json& values) {
  std::vector<Integer> numbers;
  for (const json& value : values) numbers.push_back(whole_number<Integer>(value));
  return numbers;
}

EnvSpec spec_from_json(const json& spec) {
  return {.kind = spec.at("image") ? EnvSpec::Kind::kImage : EnvSpec::Kind::kVector,
          .channels = whole_number<int>(spec.at("channels")),
          .height = whole_number<int>(spec.at("height")),
          .width = whole_number<int>(spec.at("width")),
          .history = whole_number<int>(spec.at("history")),
          .padding = spec.at("zero_padding") ? EnvSpec::Padding::kZeros : EnvSpec::Padding::kRepeat,
          .action_names = spec.at("action_names"),
          .masks_actions = spec.at("masks_actions"),
          .numbers_beside_image = whole_number<int>(spec.value("numbers_beside_image", json(0)))};
}

// Of the contents rather than the bytes, so it survives another library's saving of the file.
Checksum model_checksum(const Metadata& metadata, const Weights& weights) {
  Checksum checksum;
  for (const auto& [key, value] : metadata) {
    if (key == "checksum") continue;
    checksum.add(std::as_bytes(std::span(key)));
    checksum.add(std::as_bytes(std::span(value)));
  }
  for (const Tensor& tensor : weights) {
    checksum.add(std::as_bytes(std::span(tensor.shape)));
    checksum.add(std::as_bytes(std::span(tensor.values)));
  }
  return checksum;
}

// `unclaimed_bytes` keeps overlapping tensors from taking more memory than the file has bytes.
Tensor read_tensor(File& file, uint64_t data_start, uint64_t& unclaimed_bytes,
                   const std::string& name, const json& entry) {
  Tensor tensor{name, whole_numbers<int64_t>(entry.at("shape")), {}};
  require_sound(entry.at("dtype") == "F32", name + " is not float32");
  uint64_t bytes = sizeof(float);
  for (const int64_t extent : tensor.shape) {
    require_sound(extent > 0 && static_cast<uint64_t>(extent) <= unclaimed_bytes / bytes,
                  "it is too short for " + name);
    bytes *= extent;
  }
  const auto begin = whole_number<uint64_t>(entry.at("data_offsets").at(0));
  const auto end = whole_number<uint64_t>(entry.at("data_offsets").at(1));
  require_sound(bytes <= unclaimed_bytes && begin < file.size_bytes() && end == begin + bytes,
                name + " has the wrong offsets");
  unclaimed_bytes -= bytes;
  tensor.values.resize(bytes / sizeof(float));
  file.seek(data_start + begin);
  require_sound(file.read(std::as_writable_bytes(std::span(tensor.values))) == bytes,
                "it is too short for " + name);
  return tensor;
}

ModelFile parse_model_file(File& file) {
  uint64_t header_bytes = 0;
  file.read(std::as_writable_bytes(std::span(&header_bytes, 1)));
  const uint64_t data_start = sizeof(header_bytes) + header_bytes;
  if (header_bytes > kMaxModelHeaderBytes || data_start > file.size_bytes()) {
    throw Error("it is not a safetensors file with a header of at most 1 MiB, or is damaged");
  }
  std::string header_text(header_bytes, ' ');
  file.read(std::as_writable_bytes(std::span(header_text)));
  const json header = parse_shallow_json(header_text);

  auto metadata = header.value("__metadata__", Metadata{});
  if (metadata["format"] != "qrush") throw Error("it is not a qrush model, or is damaged");
  const auto field = [&](const char* key) { return parse_shallow_json(metadata[key]); };
  require_known_version(whole_number<int64_t>(field("format_version")), kModelVersion);

  ModelFile model{metadata["settings"],
                  spec_from_json(field("spec")),
                  whole_numbers<int>(field("action_numbers")),
                  whole_number<int64_t>(field("steps")),
                  {},
                  metadata.contains("spaces") ? metadata["spaces"] : ""};
  uint64_t unclaimed_bytes = file.size_bytes() - data_start;
  for (const std::string& name : field("tensors").get<std::vector<std::string>>()) {
    model.weights.push_back(read_tensor(file, data_start, unclaimed_bytes, name, header.at(name)));
  }
  require_sound(unclaimed_bytes == 0 && header.size() == model.weights.size() + 1,
                "it holds more than its tensors");
  model_checksum(metadata, model.weights).verify(whole_number<uint64_t>(field("checksum")));
  return model;
}

}  // namespace

ObservationLayout observation_layout(const ModelFile& model, bool stacked) {
  const EnvSpec& spec = model.spec;
  const int64_t channels = int64_t{spec.history} * spec.channels;
  const auto frame_elements =
      static_cast<int64_t>(spec.frame_elements()) + spec.numbers_beside_image;
  const auto with_frames = [&](std::vector<int64_t> shape) {
    if (spec.history > 1) shape.insert(shape.begin(), spec.history);
    return shape;
  };
  if (spec.numbers_beside_image > 0) return {with_frames({frame_elements})};
  const bool image = spec.kind == EnvSpec::Kind::kImage;
  if (model.spaces_json.empty()) {
    if (image) return {{channels, spec.height, spec.width}, true};
    return {stacked ? with_frames({spec.channels}) : std::vector{channels}};
  }
  try {
    const json spaces = parse_shallow_json(model.spaces_json);
    const json& first = spaces.at("parts").at(0);
    ObservationLayout layout{.shape = whole_numbers<int64_t>(spaces.at("shape")),
                             .channels_last = spaces.at("channels_last"),
                             .codes = whole_numbers<int>(first.value("codes", json::array())),
                             .other_codes = first.value("other_codes", false)};
    layout.bytes = image && (layout.codes.empty() || first.at("whole"));
    double elements = static_cast<double>(layout.planes_per_channel());
    for (const int64_t extent : layout.shape)
      elements *= static_cast<double>(std::max<int64_t>(extent, 0));
    require_sound(elements == static_cast<double>(frame_elements) &&
                      (!layout.channels_last || layout.shape.size() >= 3),
                  "its spaces do not fit its network");
    layout.shape = with_frames(layout.shape);
    return layout;
  } catch (const json::exception&) {
    throw Error("it is damaged: its spaces cannot be read");
  }
}

void write_model_file(const FilePath& path, const ModelFile& model) {
  json header;
  std::vector<std::string> names;
  uint64_t offset = 0;
  for (const Tensor& tensor : model.weights) {
    const uint64_t end = offset + std::span(tensor.values).size_bytes();
    header[tensor.name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    names.push_back(tensor.name);
    offset = end;
  }
  Metadata metadata{
      {"format", "qrush"},
      {"format_version", std::to_string(kModelVersion)},
      {"settings", model.settings_toml},
      {"spec", spec_to_json(model.spec).dump(-1, ' ', false, json::error_handler_t::replace)},
      {"action_numbers", json(model.action_numbers).dump()},
      {"steps", std::to_string(model.steps)},
      {"tensors", json(names).dump()}};
  if (!model.spaces_json.empty()) metadata["spaces"] = model.spaces_json;
  metadata["checksum"] = std::to_string(model_checksum(metadata, model.weights).value());
  header["__metadata__"] = metadata;

  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');  // Aligns the tensors for readers that map the file.
  const uint64_t header_bytes = text.size();
  replace_file(path, [&](File& file) {
    file.write(std::as_bytes(std::span(&header_bytes, 1)));
    file.write(text);
    for (const Tensor& tensor : model.weights) file.write(std::as_bytes(std::span(tensor.values)));
  });
}

std::filesystem::path find_model_file(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::path file = is_directory(path, ignored) ? path / kBestModelFile : path;
  if (status(file, ignored).type() == std::filesystem::file_type::not_found) {
    throw UsageError(formatted("there is no model at {}", file.string()));
  }
  return file;
}

ModelFile read_model_file(const FilePath& path) {
  File file(path, File::Mode::kRead);
  try {
    return parse_model_file(file);
  } catch (const json::exception&) {
    throw Error("it is damaged: its header cannot be read");
  }
}

}  // namespace qrush
