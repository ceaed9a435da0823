#include "os/process.h"

#include "os/windows/system.h"
// It needs windows.h.
#include <shellapi.h>

#include <bit>
#include <cstdlib>

namespace qrush::os {

int process_id() { return static_cast<int>(GetCurrentProcessId()); }

std::string machine_name() {
  std::wstring name(MAX_COMPUTERNAME_LENGTH + 1, 0);
  auto length = static_cast<DWORD>(name.size());
  require(GetComputerNameW(name.data(), &length));
  return narrow(name.substr(0, length));
}

std::filesystem::path own_binary() {
  constexpr DWORD kLongestPath = 32'768;
  static const wchar_t kSomewhereInIt = 0;
  HMODULE module = nullptr;
  require(GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      &kSomewhereInIt, &module));
  std::wstring path(kLongestPath, 0);
  path.resize(GetModuleFileNameW(module, path.data(), kLongestPath));
  return path;
}

// Those of `main` are in the system's code page, which lacks most letters.
std::vector<std::string> command_words(int, char**) {
  int count = 0;
  const std::unique_ptr<wchar_t*[], decltype(&LocalFree)> given(
      CommandLineToArgvW(GetCommandLineW(), &count), LocalFree);
  std::vector<std::string> words;
  for (int i = 1; i < count; ++i) words.push_back(narrow(given[i]));
  return words;
}

std::string environment_variable(const char* name) {
  const wchar_t* const value = _wgetenv(wide(name).c_str());
  return value == nullptr ? "" : narrow(value);
}

void set_environment_variable(const char* name, const std::string& value) {
  _wputenv_s(wide(name).c_str(), wide(value).c_str());
}

int allowed_cores() {
  DWORD_PTR ours = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &ours, &all);
  // The masks end at 64 cores.
  return ours != all ? std::popcount(ours)
                     : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

MemoryLimits memory_limits() {
  MEMORYSTATUSEX memory{};
  memory.dwLength = sizeof memory;
  require(GlobalMemoryStatusEx(&memory));
  // The second is what this process may still commit.
  return {.machine_bytes = memory.ullAvailPhys, .data_bytes = memory.ullAvailPageFile};
}

void* map_pages(size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_pages(void* pages, size_t) { VirtualFree(pages, 0, MEM_RELEASE); }

int stderr_columns() {
  CONSOLE_SCREEN_BUFFER_INFO console{};
  if (!GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &console)) return 0;
  return console.srWindow.Right - console.srWindow.Left + 1;
}

AnsiTerminal::AnsiTerminal() : earlier_code_page_(GetConsoleOutputCP()) {
  SetConsoleOutputCP(CP_UTF8);
  const HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  if (DWORD mode = 0; GetConsoleMode(console, &mode)) {
    SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
}

AnsiTerminal::~AnsiTerminal() { SetConsoleOutputCP(earlier_code_page_); }

std::string window_system() { return "windows"; }

// As CommandLineToArgvW reads it: backslashes are special only before a quotation mark.
std::string shell_word(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\"'&|<>^(),;=") == std::string::npos) return word;
  std::string quoted = "\"";
  size_t backslashes = 0;
  for (const char character : word) {
    if (character == '"') quoted.append(backslashes + 1, '\\');
    backslashes = character == '\\' ? backslashes + 1 : 0;
    quoted += character;
  }
  return quoted.append(backslashes, '\\') + '"';
}

}  // namespace qrush::os
