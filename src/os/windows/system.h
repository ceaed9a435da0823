#pragma once

#define NOMINMAX 1
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

/// What the files of this folder share.
namespace qrush::os {

// GCC's library takes the narrow form of a path to be UTF-8, whatever the system's code page.
inline std::wstring wide(const std::string& text) { return std::filesystem::path(text).native(); }
inline std::string narrow(const std::wstring& text) { return std::filesystem::path(text).string(); }

inline std::error_code last_error() {
  const std::error_condition portable =
      std::system_category().default_error_condition(static_cast<int>(GetLastError()));
  return {portable.category() == std::generic_category() ? portable.value() : EIO,
          std::generic_category()};
}

inline void require(bool succeeded) {
  if (!succeeded) throw std::system_error(last_error());
}

struct CloseOwnedHandle {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using OwnedHandle = std::unique_ptr<void, CloseOwnedHandle>;

}  // namespace qrush::os
