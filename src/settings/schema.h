#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "qrush/config.h"
#include "settings/setting_value.h"

namespace qrush {

struct Setting {
  std::string key;
  std::string description;
  /// Completes "the setting must be ...".
  std::string accepts;
  std::function<SettingValue(const Config&)> get;
  /// False, with nothing changed, for a value that is not accepted.
  std::function<bool(Config&, const SettingValue&)> set;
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

}  // namespace qrush
