#pragma once

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "qrush/config.h"
#include "settings/setting_value.h"
#include "settings/settings_toml.h"

/// The kinds of value that settings take. `read` gives nothing for a value that the kind does not
/// accept, `write` is its inverse, and `describe` completes "the setting must be ...".
namespace qrush::kinds {

struct Count {
  int64_t min;
  int64_t max;

  std::optional<int64_t> read(const SettingValue& value) const {
    const auto count = as_count(value);
    return count && *count >= min && *count <= max ? count : std::nullopt;
  }
  static SettingValue write(int64_t count) { return {count}; }
  std::string describe() const {
    const std::string top = max >= 1'000'000 && max % 1'000'000 == 0
                                ? formatted("{:g}", static_cast<double>(max))
                                : std::to_string(max);
    return formatted("a whole number from {} to {}", min, top);
  }
};

struct Real {
  double min;
  double max;

  std::optional<double> within(std::optional<double> real) const {
    return real && *real >= min && *real <= max ? real : std::nullopt;
  }
  std::optional<double> read(const SettingValue& value) const { return within(as_real(value)); }
  static SettingValue write(double real) { return {real}; }
  std::string describe() const { return formatted("a number from {:g} to {:g}", min, max); }
};

struct Seconds {
  Real range;

  std::optional<double> read(const SettingValue& value) const {
    return range.within(as_seconds(value));
  }
  static SettingValue write(double seconds) { return {seconds}; }
  std::string describe() const {
    return formatted(R"(from {:g} to {:g} seconds, or a time such as "30m" or "2h")", range.min,
                     range.max);
  }
};

/// A number that can also be switched on, to its customary value, and off.
struct RealOrFlag {
  Real range;
  double when_true;

  std::optional<double> read(const SettingValue& value) const {
    if (as_real(value) || !as_flag(value)) return range.read(value);
    return as_flag(value) == true ? when_true : 0;
  }
  static SettingValue write(double real) { return {real}; }
  std::string describe() const {
    return formatted("{}, true ({}) or false", range.describe(), when_true);
  }
};

struct Flag {
  static std::optional<bool> read(const SettingValue& value) { return as_flag(value); }
  static SettingValue write(bool flag) { return {flag}; }
  static std::string describe() { return "true or false"; }
};

struct Name {
  static std::optional<std::string> read(const SettingValue& value) {
    const auto* text = std::get_if<std::string>(&value.held);
    return text != nullptr && text->size() <= 200 ? std::optional(*text) : std::nullopt;
  }
  static SettingValue write(const std::string& text) { return {text}; }
  static std::string describe() { return "a name of up to 200 bytes"; }
};

/// A name that is only shown, and so may look like a number: `--set label=2`.
struct Caption : Name {
  static std::optional<std::string> read(const SettingValue& value) {
    if (std::holds_alternative<std::string>(value.held)) return Name::read(value);
    return Name::read({format_setting_value(value)});
  }
};

/// A file or directory.
struct Location : Name {
  static std::optional<std::string> read(const SettingValue& value) {
    const auto* text = std::get_if<std::string>(&value.held);
    return text != nullptr ? std::optional(*text) : std::nullopt;
  }
  static std::string describe() { return "a path"; }
};

/// An enum, by the names of its enumerators in their order.
struct Choice {
  std::vector<std::string> names;

  std::optional<int> read(const SettingValue& value) const {
    const auto found = std::find(names.begin(), names.end(), as_word(value));
    return found == names.end() ? std::nullopt : std::optional<int>(found - names.begin());
  }
  template <class Enum>
  SettingValue write(Enum choice) const {
    const auto index = static_cast<size_t>(choice);
    return index < names.size() ? SettingValue{names[index]} : Count::write(index);
  }
  std::string describe() const { return formatted(R"("{}")", join(names, R"(" or ")")); }
};

template <class Item>
struct ListOf {
  Item item;
  size_t max_size;

  auto read(const SettingValue& value) const {
    using Items = std::vector<typename decltype(item.read(value))::value_type>;
    Items items;
    for (const SettingValue& written : as_list(value)) {
      const auto one = item.read(written);
      if (!one || items.size() == max_size) return std::optional<Items>();
      items.push_back(*one);
    }
    return std::optional(items);
  }
  template <class T>
  SettingValue write(const std::vector<T>& items) const {
    SettingValue::List list;
    for (const T& one : items) list.push_back(item.write(one));
    return {list};
  }
  std::string describe() const {
    return formatted("a list of up to {}, each {}", max_size, item.describe());
  }
};
template <class Item>
ListOf(Item, size_t) -> ListOf<Item>;

struct ConvolutionShape {
  Count channels;
  Count extent;

  std::optional<Convolution> read(const SettingValue& value) const {
    const SettingValue::List parts = as_list(value);
    if (parts.size() != 3) return {};
    const auto count = channels.read(parts[0]);
    const auto kernel = extent.read(parts[1]);
    const auto stride = extent.read(parts[2]);
    if (!count || !kernel || !stride) return {};
    return Convolution{static_cast<int>(*count), static_cast<int>(*kernel),
                       static_cast<int>(*stride)};
  }
  static SettingValue write(const Convolution& layer) {
    return {SettingValue::List{Count::write(layer.channels), Count::write(layer.kernel),
                               Count::write(layer.stride)}};
  }
  std::string describe() const {
    return formatted("[channels, kernel, stride], at most [{0}, {1}, {1}]", channels.max,
                     extent.max);
  }
};

/// TOML has no null, so an unset value is "none". Written out, it overrides a preset's value.
template <class Kind>
struct OrNone {
  Kind kind;

  auto read(const SettingValue& value) const {
    using Result = std::optional<decltype(kind.read(value))>;
    if (as_word(value) == "none") return Result(std::in_place);
    const auto present = kind.read(value);
    return present ? Result(present) : Result();
  }
  template <class T>
  SettingValue write(const std::optional<T>& value) const {
    return value ? kind.write(*value) : Name::write("none");
  }
  std::string describe() const { return kind.describe() + R"(, or "none")"; }
};
template <class Kind>
OrNone(Kind) -> OrNone<Kind>;

}  // namespace qrush::kinds
