#include "client/cli/source.h"

#include <filesystem>

namespace remora::cli {
namespace {

constexpr std::chrono::seconds kServerStartGrace(5);

// A mistyped address should get an error about addresses, and a mistyped path one about files.
bool IsAddress(const std::string& source) {
  std::error_code error;
  if (std::filesystem::exists(source, error)) return false;
  return source.find("://") != std::string::npos ||
         (source.find(':') != std::string::npos && source.find('/') == std::string::npos);
}

}  // namespace

void SourceFlags::Declare(Flags& flags) {
  flags.Add("SOURCE", &source_, "HOST:PORT or a baked file").Required();
  connection_.Declare(flags);
}

absl::StatusOr<Client> SourceFlags::Open(SessionOptions options, uint32_t table_slots) const {
  if (IsAddress(source_)) {
    absl::StatusOr<ConnectionOptions> server = connection_.Options(source_);
    if (!server.ok()) return server.status();
    options.server = *std::move(server);
  } else {
    options.file = source_;
  }
  return Client::Impl::Open(std::move(options), table_slots);
}

absl::Status SourceFlags::AwaitAnswer(const Client& client, double timeout_s) const {
  Session& session = client.impl()->session();
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    const SessionState state = session.state();
    if (state.lattice) return absl::OkStatus();
    const auto waited = std::chrono::steady_clock::now() - start;
    const bool late = waited >= ToTimeout(timeout_s);
    const bool may_heal = absl::IsUnavailable(state.error) && waited < kServerStartGrace && !late;
    if (!state.error.ok() && !may_heal) return state.error;
    if (late) return absl::DeadlineExceededError(source_ + " did not answer in time");
    session.Wait(std::chrono::milliseconds(20));
  }
}

}  // namespace remora::cli
