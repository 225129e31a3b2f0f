#include "server/rpc/grpc_log.h"

#ifdef REMORA_GRPC_LOGS_TO_ABSEIL
#include <mutex>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink_registry.h"
#else
#include <grpc/support/log.h>
#endif

#include "server/host/log.h"

namespace remora {

#ifdef REMORA_GRPC_LOGS_TO_ABSEIL

void CaptureGrpcLog() {
  struct Sink final : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      Log(Severity::kDebug, "", entry.text_message());
    }
  };
  static std::once_flag once;
  std::call_once(once, [] {
    absl::InitializeLog();
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
    absl::AddLogSink(new Sink);  // Never destroyed, as gRPC's threads log while the process ends.
  });
}

#else

void CaptureGrpcLog() {
  gpr_set_log_function([](gpr_log_func_args* event) { Log(Severity::kDebug, "", event->message); });
}

#endif

}  // namespace remora
