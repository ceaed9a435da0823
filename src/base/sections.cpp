#include "base/sections.h"

#include "base/memory_archive.h"
#include "base/text.h"

namespace qrush {

void Sections::required(const std::string& name, int version, const Body& body) {
  if (optional(name, version, body)) return;
  const std::optional<int> found = stored_version(name);
  if (!found) throw Error(formatted("the saved state is damaged: it has no part '{}'", name));
  throw Error(formatted(
      "its part '{}' has version {}, newer than version {} that this qrush reads; upgrade qrush",
      name, *found, version));
}

bool Sections::optional(const std::string& name, int version, const Body& body) {
  const std::optional<int> found = loading() ? stored_version(name) : version;
  if (!found || *found > version) return false;
  visit(name, *found, body);
  return true;
}

std::optional<int> MemorySections::stored_version(const std::string& name) {
  const auto found = parts.find(name);
  return found == parts.end() ? std::nullopt : std::optional(found->second.version);
}

void MemorySections::visit(const std::string& name, int version, const Body& body) {
  if (loading_) {
    MemoryReader reader(parts.at(name).bytes);
    body(reader, version);
    Archive::require(reader.remaining_bytes() == 0, "length");
  } else {
    MemoryWriter writer;
    body(writer, version);
    parts[name] = {version, writer.buffer()};
  }
}

}  // namespace qrush
