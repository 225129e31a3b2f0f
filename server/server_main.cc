// remora-server.
#include <atomic>
#include <csignal>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "server/host/log.h"
#include "server/rpc/server.h"
#include "server/server_flags.h"

namespace remora {
namespace {

std::atomic<bool> stop_requested = false;

// The first signal asks for a clean stop. A second one ends the process at once.
void StopOnSignals() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
}

absl::Status Serve(const ServerFlags& flags) {
  absl::StatusOr<std::string> gpu = absl::FailedPreconditionError("--backend is cpu");
  if (flags.backend != "cpu") gpu = FindCudaDevice();
  if (flags.backend == "cuda" && !gpu.ok()) {
    return absl::FailedPreconditionError(absl::StrCat("--backend cuda: ", gpu.status().message()));
  }
  SharedDevice device(gpu.ok() ? Backend::kCuda : Backend::kCpu, gpu.value_or("CPU"));

  const absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(flags.options, device);
  if (!server.ok()) return server.status();
  Log(Severity::kInfo, "",
      gpu.ok() ? "tracing on " + *gpu
               : absl::StrCat("tracing on the CPU (", gpu.status().message(), ")"));
  if (const std::string& metrics = (*server)->metrics_address(); !metrics.empty()) {
    Log(Severity::kInfo, "", absl::StrCat("metrics on http://", metrics, "/metrics"));
  }
  StopOnSignals();
  std::printf("listening on %s\n", (*server)->address().c_str());
  std::fflush(stdout);
  return (*server)->Run(stop_requested);
}

}  // namespace
}  // namespace remora

int main(int argc, char** argv) {
  using remora::LogFormat;
  // A closed log or a file that may not grow is an error to report, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const absl::StatusOr<remora::ServerFlags> flags = remora::ParseServerFlags(argc, argv);
  if (absl::IsCancelled(flags.status())) return 0;
  if (flags.ok()) remora::ConfigureLog(flags->log_format, flags->log_level);
  const absl::Status status = flags.ok() ? remora::Serve(*flags) : flags.status();
  if (status.ok()) return 0;
  const std::string line = absl::StrReplaceAll(status.message(), {{"\n", " "}, {"\r", " "}});
  if (flags.ok() && flags->log_format == LogFormat::kJson) {
    remora::Log(remora::Severity::kError, "", line);
  } else {
    std::fprintf(stderr, "remora-server: %s\n", line.c_str());
  }
  return 1;
}
