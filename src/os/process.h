#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

/// This process and what surrounds it. All text is UTF-8.
namespace qrush::os {

int process_id();

/// Common to the processes that can see this one, and fit for a file's name.
std::string machine_name();

/// The executable or shared library that holds this code.
std::filesystem::path own_binary();

/// The words after the program's name, given the arguments of `main`.
std::vector<std::string> command_words(int count, char** arguments);

/// Empty if it is not set.
std::string environment_variable(const char* name);
void set_environment_variable(const char* name, const std::string& value);

/// The cores that the scheduler lets this process use.
int allowed_cores();

struct MemoryLimits {
  /// What the machine has free, or else what it has.
  uint64_t machine_bytes = 0;
  std::optional<uint64_t> address_space_bytes{};
  std::optional<uint64_t> data_bytes{};
};
MemoryLimits memory_limits();

/// Zeroed pages that take no memory until they are touched, huge ones where the system grants
/// them. Null if there is no room.
void* map_pages(size_t bytes);
void unmap_pages(void* pages, size_t bytes);

/// The width of the terminal that standard error goes to, or zero if it is not one.
int stderr_columns();

/// While it lives, the terminal understands UTF-8 and ANSI's escape codes.
class AnsiTerminal {
 public:
  AnsiTerminal();
  AnsiTerminal(const AnsiTerminal&) = delete;
  AnsiTerminal& operator=(const AnsiTerminal&) = delete;
  ~AnsiTerminal();  // NOLINT(performance-trivially-destructible): not on Windows.

 private:
  [[maybe_unused]] unsigned earlier_code_page_ = 0;
};

/// SDL's name for the system that can show a window here, or empty if there is none.
std::string window_system();

/// `word` as it must be typed in this system's shell.
std::string shell_word(const std::string& word);

}  // namespace qrush::os
