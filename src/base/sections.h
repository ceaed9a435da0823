#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "qrush/archive.h"

namespace qrush {

/// Saves or restores state as named parts, each with a version of its own. A part's version rises
/// whenever its layout changes, and its body goes on reading the earlier ones.
class Sections {
 public:
  /// `version` is the stored one while restoring.
  using Body = std::function<void(Archive& archive, int version)>;

  virtual ~Sections() = default;

  virtual bool loading() const = 0;

  /// Throws Error if the part is missing, or newer than `version`.
  void required(const std::string& name, int version, const Body& body);

  /// For state that can be done without. Returns false, and calls nothing, for a part that is
  /// missing or newer than `version`.
  bool optional(const std::string& name, int version, const Body& body);

  /// A required part that is just a list of members.
  template <class... Members>
  void members(const std::string& name, int version, Members&... values) {
    required(name, version, [&](Archive& archive, int) { archive(values...); });
  }

 private:
  /// Called only while restoring.
  virtual std::optional<int> stored_version(const std::string& name) = 0;
  virtual void visit(const std::string& name, int version, const Body& body) = 0;
};

/// Saves in memory, and after `rewind` restores from there.
class MemorySections final : public Sections {
 public:
  struct Part {
    int version;
    std::vector<std::byte> bytes;
  };

  bool loading() const override { return loading_; }
  MemorySections& rewind() {
    loading_ = true;
    return *this;
  }

  std::map<std::string, Part> parts;

 private:
  std::optional<int> stored_version(const std::string& name) override;
  void visit(const std::string& name, int version, const Body& body) override;

  bool loading_ = false;
};

}  // namespace qrush
