#include "listing.h"

#include <utility>

#include "base/text.h"
#include "env/registry.h"
#include "settings/presets.h"

namespace qrush {

std::string environment_listing() {
  constexpr size_t kLineColumns = 80;
  const std::vector<EnvName> envs = list_envs();
  std::string text;
  std::string line;
  for (size_t i = 0; i < envs.size(); ++i) {
    const EnvName& env = envs[i];
    if (line.size() + env.name.size() >= kLineColumns) text += std::exchange(line, "") + "\n";
    line += (line.empty() ? "" : " ") + env.name;
    if (i + 1 < envs.size() && envs[i + 1].family == env.family) continue;
    text += std::exchange(line, "") + "\n";
    for (const Preset& preset : list_presets(env.family)) {
      text += formatted("  --preset {:<9} {}\n", preset.name, preset.description);
    }
    text += "\n";
  }
  return text + formatted("The default preset is {}. Ids such as ALE/Breakout-v5 work too.\n",
                          kDefaultPreset);
}

}  // namespace qrush
