// Lets a Python test play a native environment: env_pipe NAME SEED [GRAVITY WIND TURBULENCE].
// Each input byte is an action, or 255 for a reset. Each answer is an array of doubles: the
// reward, terminated, truncated, then the observation. The byte 254 asks for the saved state.

#include <cstdio>
#include <string>
#include <vector>

#include "base/memory_archive.h"
#include "env/env_group.h"
#include "env/registry.h"

namespace {

template <class T>
void send(const std::vector<T>& values) {
  std::fwrite(values.data(), sizeof(T), values.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int kSave = 254;
  constexpr int kReset = 255;
  const std::vector<std::string> arguments(argv, argv + argc);
  qrush::Config config;
  config.env = arguments.at(1);
  if (arguments.size() > 3) {
    config.lander_gravity = std::stod(arguments.at(3));
    config.lander_wind = true;
    config.lander_wind_power = std::stod(arguments.at(4));
    config.lander_turbulence_power = std::stod(arguments.at(5));
  }
  const auto env = qrush::make_env(config, std::stoull(arguments.at(2)));
  qrush::FrameBuffer buffer(env->spec());
  const qrush::Frame frame = buffer.frame();

  for (int request = std::getchar(); request != EOF; request = std::getchar()) {
    if (request == kSave) {
      qrush::MemoryWriter writer;
      env->persist(writer);
      send(writer.buffer());
      continue;
    }
    qrush::StepResult result;
    if (request == kReset) {
      env->reset(frame);
    } else {
      result = env->step(request, frame);
    }
    std::vector<double> answer = {result.reward, static_cast<double>(result.terminated),
                                  static_cast<double>(result.truncated)};
    for (float value : frame.values) answer.push_back(value);
    send(answer);
  }
}
