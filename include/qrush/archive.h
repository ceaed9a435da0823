#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "qrush/error.h"

namespace qrush {

/// Saves or restores state. A stateful class lists its members once, for both directions:
///
///     void persist(Archive& archive) { archive(position_, velocity_, random_); }
///
/// Members may be numbers, enums, strings, vectors, arrays and classes with `persist`.
class Archive {
 public:
  virtual ~Archive() = default;

  /// True while restoring, false while saving.
  virtual bool loading() const = 0;

  /// Writes `data`, or overwrites it with the stored bytes. Throws Error at the end of the input.
  virtual void bytes(std::span<std::byte> data) = 0;

  /// While restoring, an upper bound on the bytes still unread.
  virtual uint64_t remaining_bytes() const = 0;

  template <class... Members>
  void operator()(Members&... members) {
    (member(members), ...);
  }

  /// Rejects restored state that breaks an invariant, before anything indexes with it.
  static void require(bool holds, const char* what) {
    if (!holds) throw Error(std::string("the saved state is damaged: bad ") + what);
  }

 private:
  template <class T>
  void member(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      uint8_t byte = value ? 1 : 0;
      member(byte);
      value = byte != 0;
    } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      bytes(std::as_writable_bytes(std::span(&value, 1)));
    } else if constexpr (requires { value.persist(*this); }) {
      value.persist(*this);
    } else {
      if constexpr (requires { value.resize(0); }) {
        uint64_t size = value.size();
        member(size);
        if (loading()) require(size <= remaining_bytes(), "length");
        value.resize(size);
      }
      elements(std::span(value.data(), value.size()));
    }
  }

  template <class T>
  void elements(std::span<T> values) {
    if constexpr ((std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) || std::is_enum_v<T>) {
      bytes(std::as_writable_bytes(values));
    } else {
      for (T& value : values) member(value);
    }
  }
};

}  // namespace qrush
