// The command as a child process, so that every system tries its own way of starting and killing.

#include <gmock/gmock.h>

#include <thread>

#include "io/run_files.h"
#include "os/subprocess.h"
#include "support/files.h"
#include "support/temp_dir.h"

namespace qrush::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Optional;
using Words = std::vector<std::string>;

os::Subprocess::Options command(Words words, const Words& more = {}) {
  words.insert(words.begin(), {QRUSH_EMULATOR, QRUSH_COMMAND});
  std::erase(words, "");
  words.append_range(more);
  return {.words = words, .poll = [] {}};
}

TEST(Subprocess, PassesAnyWordAndTellsWhatAFailedProgramSaid) {
  const std::string word = R"(없는 "게임\" %PATH% $HOME\)";
  EXPECT_THAT(os::Subprocess(command({"train", word})).finish(), Optional(HasSubstr(word)));
  EXPECT_THROW(os::Subprocess({.words = {"no-such-program"}, .poll = {}}), std::system_error);
}

TEST(Subprocess, OutlivesAProgramThatPrintsMuchAndReadsNothing) {
  os::Subprocess listing(command({"list", "--settings"}));
  EXPECT_FALSE(listing.write(std::vector<uint8_t>(8 << 20)));
  EXPECT_EQ(listing.finish(), std::nullopt);
}

TEST(Subprocess, GivesDefaultVariables) {
  const TempDir dir;
  auto options = command({"train", "pong", "--out", dir.path().string()});
  options.default_variables["QRUSH_ROM_DIR"] = "없는 폴더";
  EXPECT_THAT(os::Subprocess(options).finish(), Optional(HasSubstr("없는 폴더")));
}

TEST(Command, ResumesExactlyAfterAKill) {
  const TempDir dir;
  const fs::path killed = dir.path() / "실행 1";
  const fs::path whole = dir.path() / "whole";
  const Words train{"train", "cartpole", "--threads=1", "--steps=8000", "--set=hidden=8"};
  do {  // On a busy machine the run may end before it is killed.
    remove_all(killed);
    const os::Subprocess running(
        command(train, {"--set=checkpoint_every=100", "--out", killed.string()}));
    for (int waited = 0; waited < 60'000 && !exists(killed / kSummaryFile); ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  } while (!contents(killed / kSummaryFile).contains("running"));
  ASSERT_EQ(os::Subprocess(command({"resume", killed.string()})).finish(), std::nullopt);
  ASSERT_EQ(os::Subprocess(command(train, {"--out", whole.string()})).finish(), std::nullopt);
  EXPECT_TRUE(contents(killed / kLastModelFile) == contents(whole / kLastModelFile));
}

}  // namespace
}  // namespace qrush::testing
