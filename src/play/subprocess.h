#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace qrush {

/// Another program, started without a shell, that reads what we write. It is killed with this
/// object. Nothing here raises a signal in our process or waits without calling `poll`.
class Subprocess {
 public:
  struct Options {
    std::vector<std::string> words;
    std::filesystem::path directory = ".";
    /// NAME=VALUE, for variables that our own environment lacks.
    std::vector<std::string> default_variables{};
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

  /// Ends the program's input and waits. Throws Error, with what it printed, if it failed.
  void finish();

 private:
  struct Descriptor {
    int number = -1;
    ~Descriptor();
  };

  Options options_;
  Descriptor input_;
  Descriptor messages_;
  pid_t process_ = 0;
};

}  // namespace qrush
