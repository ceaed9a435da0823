#include "play/screen.h"

#include <system_error>

#include "base/suggest.h"
#include "base/text.h"
#include "io/file.h"
#include "os/files.h"
#include "os/process.h"
#include "qrush/error.h"

namespace qrush {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kWithoutWindow =
    "write a video instead, with --video FILE.mp4 or FILE.gif (in Python, video=...)";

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
    if (!os::window_system().empty() || !os::environment_variable("SDL_VIDEODRIVER").empty())
      return;
    throw UsageError(formatted("there is no display to open a window on; {}", kWithoutWindow));
  }
  if (!is_gif_ && lower_case(video_.extension().string()) != ".mp4") {
    throw UsageError(formatted("a video's name ends in .gif or .mp4, unlike {}", video_.string()));
  }
  const auto scratch = os::make_unique_directory(video_.parent_path() / ".qrush-video-");
  if (!scratch) throw_system_error("write", video_);
  // An environment may change the working directory.
  scratch_ = fs::absolute(*scratch);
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
    program_.emplace(os::Subprocess::Options{Words{program, "-loglevel", "error"} + arguments,
                                             {{"SDL_VIDEODRIVER", os::window_system()}},
                                             poll_});
  } catch (const std::system_error& error) {
    throw Error(formatted(
        "cannot start {}: {}. It is part of FFmpeg; on Debian or Ubuntu, run: sudo apt-get install "
        "ffmpeg. conda-forge, Homebrew and winget have it too",
        program, error.code().message()));
  }
}

void Screen::await_program() {
  std::optional<std::string> complaint = program_->finish();
  if (!complaint) return;
  complaint->erase(complaint->find_last_not_of("\r\n") + 1);
  throw Error(formatted("{} failed: {}", program_->program(), *complaint));
}

// Each use also names the format, which FFmpeg would guess wrongly from a path with %d in it.
std::string Screen::scratch_file(const char* name) const {
  return "file:" + (scratch_ / name).string();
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
      start("ffmpeg", input + Words{"-c:v", "qtrle", "-g", "100000"} +
                          Words{"-f", "mov", scratch_file("pictures")} +
                          Words{"-vf", "palettegen", "-c:v", "png"} +
                          Words{"-f", "image2pipe", scratch_file("palette")});
    } else {
      start("ffmpeg", input + Words{"-c:v", "libx264", "-preset", "veryfast", "-crf", "20"} +
                          Words{"-pix_fmt", "yuv420p", "-movflags", "+faststart"} +
                          Words{"-f", "mp4", scratch_file("video")});
    }
  }
  return program_->write(picture.rgb);
}

void Screen::finish() {
  try {
    await_program();
  } catch (const Error& error) {
    throw Error(video_.empty()
                    ? formatted("{}\nIf no window can open here, {}", error.what(), kWithoutWindow)
                    : formatted("cannot write {}: {}", video_.string(), error.what()));
  }
  if (video_.empty()) return;
  if (is_gif_) {
    start("ffmpeg", Words{"-nostdin", "-f", "mov", "-i", scratch_file("pictures")} +
                        Words{"-f", "png_pipe", "-i", scratch_file("palette")} +
                        Words{"-lavfi", "paletteuse=dither=none:diff_mode=rectangle"} +
                        Words{"-f", "gif", scratch_file("video")});
    await_program();
  }
  if (!os::replace(scratch_ / "video", video_)) throw_system_error("write", video_);
}

}  // namespace qrush
