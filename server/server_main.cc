// remora-server.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "proto/wording/printable.h"
#include "server/backend_choice.h"
#include "server/host/log.h"
#include "server/memory/usable_memory.h"
#include "server/rpc/server.h"
#include "server/server_flags.h"

namespace remora {
namespace {

std::atomic<bool> stop_requested = false;

void OnStopSignals(void (*handler)(int)) {
  for (const int number : {SIGTERM, SIGINT}) std::signal(number, handler);
}

absl::Status Serve(const ServerFlags& flags) {
  // Loading can take minutes, and leaves nothing to save. The first process of a container gets
  // only the signals that it handles.
  OnStopSignals([](int) { std::_Exit(0); });
  const absl::StatusOr<BackendChoice> choice = ChooseBackend(flags.backend);
  if (!choice.ok()) return choice.status();
  SharedDevice device(choice->backend, choice->device);

  const absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(flags.options, device);
  if (!server.ok()) return server.status();
  OnStopSignals([](int) { stop_requested = true; });
  Log(Severity::kInfo, "", "tracing on " + choice->description);
  if (const std::string& metrics = (*server)->metrics_address(); !metrics.empty()) {
    Log(Severity::kInfo, "", absl::StrCat("metrics on http://", metrics, "/metrics"));
  }
  std::printf("listening on %s\n", (*server)->address().c_str());
  if (const std::string page = (*server)->page_url(); !page.empty()) {
    std::printf("page on %s\n", page.c_str());
  }
  std::fflush(stdout);
  return (*server)->Run(stop_requested);
}

}  // namespace
}  // namespace remora

int main(int argc, char** argv) {
  using remora::LogFormat;
  remora::FitArenasToAddressSpace();
  // A closed log or a file that may not grow is an error to report, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const absl::StatusOr<remora::ServerFlags> flags = remora::ParseServerFlags(argc, argv);
  if (absl::IsCancelled(flags.status())) return 0;
  if (flags.ok()) remora::ConfigureLog(flags->log_format, flags->log_level);
  const absl::Status status = flags.ok() ? remora::Serve(*flags) : flags.status();
  if (status.ok()) return 0;
  const std::string line(status.message());
  if (flags.ok() && flags->log_format == LogFormat::kJson) {
    remora::Log(remora::Severity::kError, "", line);
  } else {
    std::fprintf(stderr, "remora-server: %s\n", remora::Printable(line).c_str());
  }
  return 1;
}
