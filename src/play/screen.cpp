#include "play/screen.h"

#include <cstdlib>
#include <system_error>

#include "base/suggest.h"
#include "base/text.h"
#include "io/file.h"
#include "qrush/error.h"

namespace qrush {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kWithoutWindow =
    "write a video instead, with --video FILE.mp4 or FILE.gif (in Python, video=...)";

bool is_set(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Screen::Screen(fs::path video, std::string title, std::function<void()> poll)
    : video_(std::move(video)),
      title_(std::move(title)),
      poll_(std::move(poll)),
      is_gif_(lower_case(video_.extension().string()) == ".gif") {
  if (video_.empty()) {
    if (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") || is_set("SDL_VIDEODRIVER")) return;
    throw UsageError(formatted("there is no display to open a window on; {}", kWithoutWindow));
  }
  if (!is_gif_ && lower_case(video_.extension().string()) != ".mp4") {
    throw UsageError(formatted("a video's name ends in .gif or .mp4, unlike {}", video_.string()));
  }
  std::string pattern = video_.parent_path() / ".qrush-video-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw_system_error("write", video_);
  // An environment may change the working directory.
  scratch_ = fs::absolute(pattern);
  video_ = fs::absolute(video_);
}

Screen::~Screen() {
  program_.reset();
  std::error_code ignored;
  if (!video_.empty()) fs::remove_all(scratch_, ignored);
}

void Screen::start(const char* program, const Words& arguments) {
  try {
    // Left to itself, SDL shows the window to nobody if it cannot reach the display.
    const char* const driver = is_set("DISPLAY") ? "x11" : "wayland";
    program_.emplace(Subprocess::Options{Words{program, "-loglevel", "error"} + arguments,
                                         scratch_,
                                         {formatted("SDL_VIDEODRIVER={}", driver)},
                                         poll_});
  } catch (const std::system_error& error) {
    throw Error(formatted(
        "cannot start {}: {}. It is part of FFmpeg; on Debian or Ubuntu, run: sudo apt-get install "
        "ffmpeg",
        program, error.code().message()));
  }
}

bool Screen::show(const Picture& picture, double pictures_per_second) {
  if (!program_) {
    const std::string size = formatted("{}x{}", picture.width, picture.height);
    const std::string rate = formatted("{:.4f}", pictures_per_second);
    const Words input = Words{"-f", "rawvideo", "-pixel_format", "rgb24", "-video_size", size} +
                        Words{"-framerate", rate, "-i", "pipe:0"};
    if (video_.empty()) {
      start("ffplay", input + Words{"-an", "-autoexit", "-window_title", title_});
    } else if (is_gif_) {
      // A GIF's colours are known only at its end. Meanwhile its pictures wait on disk, losslessly.
      start("ffmpeg", input + Words{"-c:v", "qtrle", "-g", "100000", "pictures.mov"} +
                          Words{"-vf", "palettegen", "-update", "1", "palette.png"});
    } else {
      start("ffmpeg", input + Words{"-c:v", "libx264", "-preset", "veryfast", "-crf", "20"} +
                          Words{"-pix_fmt", "yuv420p", "-movflags", "+faststart", "video.mp4"});
    }
  }
  return program_->write(picture.rgb);
}

void Screen::finish() {
  try {
    program_->finish();
  } catch (const Error& error) {
    throw Error(video_.empty()
                    ? formatted("{}\nIf no window can open here, {}", error.what(), kWithoutWindow)
                    : formatted("cannot write {}: {}", video_.string(), error.what()));
  }
  if (video_.empty()) return;
  if (is_gif_) {
    start("ffmpeg", {"-nostdin", "-i", "pictures.mov", "-i", "palette.png", "-lavfi",
                     "paletteuse=dither=none:diff_mode=rectangle", "video.gif"});
    program_->finish();
  }
  std::error_code error;
  fs::rename(scratch_ / (is_gif_ ? "video.gif" : "video.mp4"), video_, error);
  if (error) throw Error(formatted("cannot write {}: {}", video_.string(), error.message()));
}

}  // namespace qrush
