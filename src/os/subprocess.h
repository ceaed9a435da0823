#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace qrush::os {

/// Another program, started without a shell, that reads what we write. It is killed with this
/// object. Nothing here raises a signal in our process or waits without calling `poll`.
class Subprocess {
 public:
  struct Options {
    std::vector<std::string> words;
    /// For variables that our own environment lacks.
    std::map<std::string, std::string> default_variables{};
    /// May throw, to stop waiting.
    std::function<void()> poll;
  };

  /// Throws std::system_error if the program cannot be started.
  explicit Subprocess(Options options);
  ~Subprocess();
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;

  /// False if the program has stopped reading.
  bool write(std::span<const uint8_t> bytes);

  /// Ends the program's input and waits. If it failed, returns the first of what it printed.
  [[nodiscard]] std::optional<std::string> finish();

  const std::string& program() const { return options_.words[0]; }

 private:
  static constexpr int kPollMilliseconds = 20;
  static constexpr size_t kMaxMessageBytes = 1000;

  /// Reads what the program has printed, which would otherwise block it, and calls `poll`.
  void attend();

  struct Child;
  Options options_;
  std::unique_ptr<Child> child_;
  std::string messages_;
};

}  // namespace qrush::os
