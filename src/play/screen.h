#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/subprocess.h"
#include "qrush/picture.h"

namespace qrush {

/// Where pictures of one size go: to a video file by FFmpeg, or to the window of its player.
class Screen {
 public:
  /// With an empty `video`, a window. Throws at once if that cannot work, with what to do instead.
  Screen(std::filesystem::path video, std::string title, std::function<void()> poll);
  ~Screen();

  /// The first call sets the pace. False once the window has been closed.
  bool show(const Picture& picture, double pictures_per_second);

  /// Waits for the window to play to its end, or gives the video its name.
  void finish();

 private:
  void start(const char* program, const std::vector<std::string>& arguments);
  void await_program();
  /// As FFmpeg takes it, whatever its path holds.
  std::string scratch_file(const char* name) const;

  std::filesystem::path video_;
  std::string title_;
  std::function<void()> poll_;
  bool is_gif_;
  /// For FFmpeg's files, beside the video.
  std::filesystem::path scratch_;
  std::optional<os::Subprocess> program_;
};

}  // namespace qrush
