// Runs the real programs, as a user would.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace remora::test {

using Arguments = std::vector<std::string>;

// How long tests wait for anything. No result may depend on it: it only ends a test that hangs.
inline constexpr int kHangTimeoutS = 600;

// A --timeout that outlasts RunProgram, so that no test reads light that has not settled.
inline std::string UntilSettled() { return std::to_string(10 * kHangTimeoutS); }

// Asks every few milliseconds until the answer is yes. False if the time ran out.
[[nodiscard]] bool WaitUntil(const std::function<bool()>& condition,
                             double timeout_s = kHangTimeoutS);

// A program on the PATH, for tests that skip without it.
std::optional<std::filesystem::path> FindTool(std::string_view name);

std::string ReadFile(const std::filesystem::path& path);

// A new folder, removed with all that is in it at the end.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // The path of a file in it.
  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ / name; }
  // Writes a file and the folders above it, and returns its path.
  std::string Write(std::string_view name, std::string_view contents) const;  // NOLINT(*-nodiscard)

 private:
  std::filesystem::path path_;
};

struct Outcome {
  int status = 0;  // The exit status, or 128 plus the signal that ended the program.
  std::string out;
  std::string err;
};

// A running program, whose output is kept. It is killed when this object or the test ends.
class Process {
 public:
  // `command[0]` is a path, or the name of one of our programs. `environment` adds NAME=VALUE
  // entries to ours. A program that can't start ends with status 127.
  explicit Process(Arguments command, Arguments environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }
  [[nodiscard]] bool Running();
  // What it has written so far.
  [[nodiscard]] std::string out() const { return ReadFile(folder_ / "out"); }
  [[nodiscard]] std::string err() const { return ReadFile(folder_ / "err"); }
  [[nodiscard]] double ResidentMegabytes() const;

  // Waits for `text` on stdout or stderr. False if the program ended or the time ran out first.
  [[nodiscard]] bool WaitForOutput(std::string_view text, double timeout_s = kHangTimeoutS);
  void Signal(int signal);
  // Waits for the end, and kills the program once the time is up.
  Outcome Wait(double timeout_s = kHangTimeoutS);
  Outcome Stop(int signal = SIGTERM);

 private:
  TemporaryFolder folder_;
  pid_t id_ = -1;
  std::optional<int> status_;
};

// Runs a program to its end: RunProgram({"remora", "stats", server->address()}).
Outcome RunProgram(Arguments command, Arguments environment = {}, double timeout_s = kHangTimeoutS);

// A real remora-server that is ready for clients.
class ServerProcess : public Process {
 public:
  // Unless `arguments` say otherwise it listens on a free loopback port, with 65,536 cells. If it
  // doesn't come up, the error holds its stderr.
  static absl::StatusOr<std::unique_ptr<ServerProcess>> Start(Arguments arguments = {});

  // HOST:PORT.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  using Process::Process;

  std::string address_;
};

}  // namespace remora::test
