#pragma once

#include <functional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "qrush/config.h"
#include "settings/conditions.h"
#include "settings/setting_value.h"

namespace qrush {

/// Where a setting has an effect.
struct Scope {
  std::vector<Condition> needs{};
  /// As TOML, a value that says what happens elsewhere anyway. So do false, "none" and [].
  std::string_view anyway{};

  Scope unless(std::string_view value) const { return {needs, value}; }
};

struct Setting {
  std::string key;
  std::string description;
  /// Completes "the setting must be ...".
  std::string accepts;
  std::function<SettingValue(const Config&)> get;
  /// False, with nothing changed, for a value that is not accepted.
  std::function<bool(Config&, const SettingValue&)> set;
  Scope scope;

  /// Its value in `config`, as TOML.
  std::string text(const Config& config) const;
};

enum class SettingUse {
  /// Model files hold it.
  kActing,
  kLearning,
  /// It changes no step's result, so a resumed run may have another value.
  kManaging,
};

struct SettingSection {
  std::string title;
  SettingUse use;
  std::vector<Setting> settings;
};

/// One row for each member of Config.
const std::vector<SettingSection>& schema();

inline auto all_settings() {
  return schema() | std::views::transform(&SettingSection::settings) | std::views::join;
}

/// Null if there is none.
const Setting* find_setting(std::string_view key);

}  // namespace qrush
