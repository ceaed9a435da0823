#include "play/subprocess.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {
namespace {

constexpr int kPollMicroseconds = 20'000;
constexpr size_t kMaxMessageBytes = 1000;

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

void append_strings(std::vector<char*>& list, std::vector<std::string>& strings) {
  for (std::string& text : strings) list.push_back(text.data());
  list.push_back(nullptr);
}

}  // namespace

Subprocess::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

Subprocess::Subprocess(Options options) : options_(std::move(options)) {
  // Unlike a pipe, a socket can be written with a time limit, and without the risk of SIGPIPE.
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  input_.number = ends[0];
  const Descriptor far_end{ends[1]};
  const timeval limit{0, kPollMicroseconds};
  checked(setsockopt(input_.number, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit));
  messages_.number = checked(memfd_create("messages", MFD_CLOEXEC));

  std::vector<char*> words;
  append_strings(words, options_.words);
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  std::erase_if(options_.default_variables, [](const std::string& variable) {
    return std::getenv(variable.substr(0, variable.find('=')).c_str()) != nullptr;
  });
  append_strings(variables, options_.default_variables);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, far_end.number, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages_.number, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages_.number, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, options_.directory.c_str());
  const int error =
      posix_spawnp(&process_, words[0], &actions, nullptr, words.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

Subprocess::~Subprocess() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

bool Subprocess::write(std::span<const uint8_t> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(input_.number, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
    options_.poll();
  }
  return true;
}

void Subprocess::finish() {
  shutdown(input_.number, SHUT_WR);
  int status = 0;
  while (waitpid(process_, &status, WNOHANG) == 0) {
    options_.poll();
    usleep(kPollMicroseconds);
  }
  process_ = 0;
  options_.poll();  // Ctrl-C reaches the program too, and is then the real cause.
  if (status == 0) return;

  std::string said(kMaxMessageBytes, '\0');
  said.resize(checked(static_cast<int>(pread(messages_.number, said.data(), said.size(), 0))));
  said.erase(said.find_last_not_of('\n') + 1);
  throw Error(formatted("{} failed: {}", options_.words[0],
                        WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : said));
}

}  // namespace qrush
