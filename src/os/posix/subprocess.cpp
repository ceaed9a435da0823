#include "os/subprocess.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "os/posix/system.h"

namespace qrush::os {
namespace {

std::vector<char*> null_ended(std::vector<std::string>& strings) {
  std::vector<char*> list(strings.size() + 1);
  std::ranges::transform(strings, list.begin(), [](std::string& text) { return text.data(); });
  return list;
}

}  // namespace

struct Subprocess::Child {
  /// Unlike a pipe, it can be written with a time limit, and without the risk of SIGPIPE.
  class Channel {
   public:
    Channel() = default;
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel() {
      close(ours());
      hand_over();
    }

    int ours() const { return ends_[0]; }
    int theirs() const { return ends_[1]; }
    void hand_over() {
      if (theirs() >= 0) close(std::exchange(ends_[1], -1));
    }

   private:
    std::array<int, 2> ends_ = socket_pair();
  };

  Channel input;
  Channel output;
  pid_t process = 0;
};

Subprocess::Subprocess(Options options)
    : options_(std::move(options)), child_(std::make_unique<Child>()) {
  const timeval limit{0, suseconds_t{1000} * kPollMilliseconds};
  checked(setsockopt(child_->input.ours(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit));

  std::vector<std::string> variables;
  for (char** entry = environment(); *entry != nullptr; ++entry) variables.emplace_back(*entry);
  for (const auto& [name, value] : options_.default_variables) {
    if (std::getenv(name.c_str()) == nullptr)
      variables.emplace_back(name).append("=").append(value);
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, child_->input.theirs(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, child_->output.theirs(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, child_->output.theirs(), STDERR_FILENO);
  const int error = posix_spawnp(&child_->process, program().c_str(), &actions, nullptr,
                                 null_ended(options_.words).data(), null_ended(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
  child_->input.hand_over();
  child_->output.hand_over();
}

Subprocess::~Subprocess() {
  if (child_->process == 0) return;
  kill(child_->process, SIGKILL);
  waitpid(child_->process, nullptr, 0);
}

void Subprocess::attend() {
  std::array<char, 4096> block{};
  ssize_t count = 0;
  while ((count = recv(child_->output.ours(), block.data(), block.size(), MSG_DONTWAIT)) > 0) {
    messages_.append(block.data(), std::min<size_t>(count, kMaxMessageBytes - messages_.size()));
  }
  options_.poll();
}

bool Subprocess::write(std::span<const uint8_t> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(child_->input.ours(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
    attend();
  }
  return true;
}

std::optional<std::string> Subprocess::finish() {
  shutdown(child_->input.ours(), SHUT_WR);
  int status = 0;
  while (waitpid(child_->process, &status, WNOHANG) == 0) {
    attend();
    usleep(1000 * kPollMilliseconds);
  }
  child_->process = 0;
  attend();  // Ctrl-C reaches the program too, and is then the real cause.
  if (status == 0) return std::nullopt;
  return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : messages_;
}

}  // namespace qrush::os
