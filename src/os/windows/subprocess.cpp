#include "os/subprocess.h"

#include <algorithm>
#include <array>

#include "os/process.h"
#include "os/windows/system.h"

namespace qrush::os {
namespace {

constexpr DWORD kPipeBytes = 1 << 20;
// A pipe that does not wait takes a piece whole or not at all.
constexpr size_t kPieceBytes = 1 << 16;

std::wstring environment_block(const std::map<std::string, std::string>& defaults) {
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> ours(GetEnvironmentStringsW(),
                                                                          FreeEnvironmentStringsW);
  const wchar_t* end = ours.get();
  while (*end != 0) end += wcslen(end) + 1;
  std::wstring block(ours.get(), end - ours.get());
  for (const auto& [name, value] : defaults) {
    if (environment_variable(name.c_str()).empty()) block += wide(name + "=" + value) + L'\0';
  }
  return block;
}

/// The new process inherits `input` and `output`, and nothing else.
OwnedHandle start(const Subprocess::Options& options, HANDLE input, HANDLE output) {
  std::array inherited{input, output};
  for (const HANDLE handle : inherited) {
    require(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
  }
  SIZE_T list_bytes = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &list_bytes);
  std::vector<std::byte> list(list_bytes);
  STARTUPINFOEXW startup{};
  startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data());
  require(InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &list_bytes));
  const std::unique_ptr<_PROC_THREAD_ATTRIBUTE_LIST, decltype(&DeleteProcThreadAttributeList)>
      deleted(startup.lpAttributeList, DeleteProcThreadAttributeList);
  require(UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                    inherited.data(), sizeof inherited, nullptr, nullptr));
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = input;
  startup.StartupInfo.hStdOutput = startup.StartupInfo.hStdError = output;

  std::wstring command;
  for (const std::string& word : options.words) command += wide(shell_word(word) + " ");
  PROCESS_INFORMATION started{};
  require(CreateProcessW(nullptr, command.data(), nullptr, nullptr, TRUE,
                         EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT,
                         environment_block(options.default_variables).data(), nullptr,
                         &startup.StartupInfo, &started));
  CloseHandle(started.hThread);
  return OwnedHandle(started.hProcess);
}

}  // namespace

struct Subprocess::Child {
  struct Pipe {
    Pipe() {
      HANDLE reading = nullptr;
      HANDLE writing = nullptr;
      require(CreatePipe(&reading, &writing, nullptr, kPipeBytes));
      reader.reset(reading);
      writer.reset(writing);
    }
    OwnedHandle reader;
    OwnedHandle writer;
  };

  Pipe input;
  Pipe output;
  OwnedHandle process;
};

Subprocess::Subprocess(Options options)
    : options_(std::move(options)), child_(std::make_unique<Child>()) {
  DWORD mode = PIPE_NOWAIT;
  require(SetNamedPipeHandleState(child_->input.writer.get(), &mode, nullptr, nullptr));
  child_->process = start(options_, child_->input.reader.get(), child_->output.writer.get());
  child_->input.reader.reset();
  child_->output.writer.reset();
}

Subprocess::~Subprocess() {
  TerminateProcess(child_->process.get(), 1);
  WaitForSingleObject(child_->process.get(), INFINITE);
}

void Subprocess::attend() {
  const HANDLE output = child_->output.reader.get();
  std::array<char, 4096> block{};
  DWORD count = 0;
  while (PeekNamedPipe(output, nullptr, 0, nullptr, &count, nullptr) && count > 0 &&
         ReadFile(output, block.data(), block.size(), &count, nullptr)) {
    messages_.append(block.data(), std::min<size_t>(count, kMaxMessageBytes - messages_.size()));
  }
  options_.poll();
}

bool Subprocess::write(std::span<const uint8_t> bytes) {
  while (!bytes.empty()) {
    const auto piece = static_cast<DWORD>(std::min(bytes.size(), kPieceBytes));
    DWORD sent = 0;
    if (!WriteFile(child_->input.writer.get(), bytes.data(), piece, &sent, nullptr)) return false;
    if (sent == 0) Sleep(1);
    bytes = bytes.subspan(sent);
    attend();
  }
  return true;
}

std::optional<std::string> Subprocess::finish() {
  child_->input.writer.reset();
  while (WaitForSingleObject(child_->process.get(), kPollMilliseconds) == WAIT_TIMEOUT) attend();
  attend();  // Ctrl-C reaches the program too, and is then the real cause.
  DWORD status = 0;
  require(GetExitCodeProcess(child_->process.get(), &status));
  if (status == 0) return std::nullopt;
  return messages_;
}

}  // namespace qrush::os
