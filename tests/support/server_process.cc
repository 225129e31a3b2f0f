#include "tests/support/server_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>

#include "absl/strings/str_split.h"
#include "tests/support/over_websocket.h"
#include "tests/support/paths.h"

namespace remora::test {
namespace {

std::vector<char*> CStrings(Arguments& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Adds our own environment, less the names that `entries` already has.
void InheritEnvironment(Arguments& entries) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view ours = *entry;
    const std::string_view name = ours.substr(0, ours.find('=') + 1);
    const auto named = [&](const std::string& other) { return other.starts_with(name); };
    if (std::none_of(entries.begin(), entries.end(), named)) entries.emplace_back(ours);
  }
}

}  // namespace

bool WaitUntil(const std::function<bool()>& condition, double timeout_s) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(timeout_s);
  while (true) {
    const auto asked = Clock::now();
    if (condition()) return true;
    const auto now = Clock::now();
    if (now > deadline) return false;
    // A costly question is asked less often, which leaves the cores to the programs under test.
    std::this_thread::sleep_for(std::chrono::milliseconds(5) + (now - asked));
  }
}

std::optional<std::filesystem::path> FindTool(std::string_view name) {
  const char* path = std::getenv("PATH");
  const std::vector<std::string> folders =
      absl::StrSplit(std::string(path != nullptr ? path : "") + ":/usr/sbin", ':');
  for (const std::filesystem::path folder : folders) {
    if (access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return std::nullopt;
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "remora-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryFolder::Write(std::string_view name, std::string_view contents) const {
  const std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

Process::Process(Arguments command, Arguments environment) {
  if (over_websocket && command[0] == "remora") command[0] = "remora-websocket";
  if (command[0].find('/') == std::string::npos) command[0] = ProgramPath(command[0]);
  InheritEnvironment(environment);
  const std::vector<char*> argv = CStrings(command);
  const std::vector<char*> envp = CStrings(environment);
  const std::string out = folder_ / "out";
  const std::string err = folder_ / "err";
  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category());
  if (id_ > 0) return;
  // A test that crashes leaves nothing running. This follows the thread that started the program.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open(out.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDOUT_FILENO);
  dup2(open(err.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
  execve(argv[0], argv.data(), envp.data());
  _exit(127);
}

Process::~Process() { Stop(SIGKILL); }

bool Process::Running() {
  int raw = 0;
  if (!status_ && waitpid(id_, &raw, WNOHANG) == id_) {
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  }
  return !status_;
}

double Process::ResidentMegabytes() const {
  double size_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/" + std::to_string(id_) + "/statm") >> size_pages >> resident_pages;
  return resident_pages * getpagesize() / 1e6;
}

bool Process::WaitForOutput(std::string_view text, double timeout_s) {
  const auto written = [&] { return (out() + err()).find(text) != std::string::npos; };
  return WaitUntil([&] { return !Running() || written(); }, timeout_s) && written();
}

void Process::Signal(int signal) {
  if (Running()) kill(id_, signal);
}

Outcome Process::Wait(double timeout_s) {
  while (!WaitUntil([&] { return !Running(); }, timeout_s)) Signal(SIGKILL);
  return {*status_, out(), err()};
}

Outcome Process::Stop(int signal) {
  Signal(signal);
  return Wait();
}

Outcome RunProgram(Arguments command, Arguments environment, double timeout_s) {
  return Process(std::move(command), std::move(environment)).Wait(timeout_s);
}

absl::StatusOr<std::unique_ptr<ServerProcess>> ServerProcess::Start(Arguments arguments) {
  for (const auto& [flag, value] : {std::pair{"--listen", "127.0.0.1:0"}, {"--cells", "65536"}}) {
    if (std::find(arguments.begin(), arguments.end(), flag) != arguments.end()) continue;
    arguments.insert(arguments.end(), {flag, value});
  }
  if (over_websocket) arguments.insert(arguments.end(), {"--web", "127.0.0.1:0"});
  arguments.insert(arguments.begin(), "remora-server");
  auto server = std::make_unique<ServerProcess>(std::move(arguments));
  constexpr std::string_view kReady = "listening on ";
  const bool ready = server->WaitForOutput(kReady);
  const std::string out = server->out();
  if (!ready || !out.starts_with(kReady)) {
    return absl::UnavailableError("remora-server did not start: " + server->err());
  }
  server->address_ = out.substr(kReady.size(), out.find('\n') - kReady.size());
  if (over_websocket) {
    const size_t start = out.find("://") + 3;  // Of the next line: page on http://HOST:PORT/
    server->address_ = out.substr(start, out.find('/', start) - start);
  }
  return server;
}

}  // namespace remora::test
