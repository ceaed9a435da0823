#include "train/run_log.h"

#include <fstream>

#include "base/text.h"

namespace qrush {
namespace {

// Lines are counted rather than bytes, since a spreadsheet may have saved the file meanwhile.
std::filesystem::path cut_to_lines(std::filesystem::path path, int64_t lines) {
  std::ifstream in(path, std::ios::binary);
  uint64_t bytes = 0;
  for (std::string line; lines > 0 && std::getline(in, line) && !in.eof(); --lines) {
    bytes += line.size() + 1;
  }
  if (in.is_open()) File(path, File::Mode::kAppend).cut(bytes);
  return path;
}

// A shorter file may end within a record, after which TensorBoard would read nothing more.
std::filesystem::path cut_to_bytes(std::filesystem::path path, uint64_t bytes) {
  File file(path, File::Mode::kAppend);
  file.cut(file.size_bytes() >= bytes ? bytes : 0);
  return path;
}

}  // namespace

RunLog::RunLog(const RunDirectory& directory, int64_t episodes, uint64_t event_bytes)
    : episodes_(cut_to_lines(directory / kEpisodesFile, episodes + 1), File::Mode::kAppend),
      events_(cut_to_bytes(directory / kEventsFile, event_bytes)) {
  if (episodes_.size_bytes() == 0) {
    episodes_.write("episode,step,seconds,score,length,epsilon,mean_max_q,mean_loss\n");
  }
}

void RunLog::add(const Episode& episode, double mean_score_100) {
  // The shortest text that gives a float back is also the quickest to produce.
  const auto brief = [](double value) { return number_text(static_cast<float>(value)); };
  episodes_.write(formatted("{},{},{},{},{},{},{},{}\n", episode.number, episode.step,
                            brief(episode.seconds), number_text(episode.score), episode.length,
                            brief(episode.epsilon), brief(episode.mean_max_q),
                            brief(episode.mean_loss)));
  events_.add(episode.step, {{"episode/score", episode.score},
                             {"episode/mean_score_100", mean_score_100},
                             {"episode/length", static_cast<double>(episode.length)},
                             {"train/epsilon", episode.epsilon},
                             {"train/mean_max_q", episode.mean_max_q},
                             {"train/mean_loss", episode.mean_loss}});
}

void RunLog::add_evaluation(int64_t step, double mean_score) {
  events_.add(step, {{"eval/mean_score", mean_score}});
}

void RunLog::flush() {
  episodes_.flush();
  events_.file().flush();
}

uint64_t RunLog::sync() {
  episodes_.sync();
  events_.file().sync();
  return events_.file().size_bytes();
}

}  // namespace qrush
