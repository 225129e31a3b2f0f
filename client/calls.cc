// The methods of Client that are one call to the server: direct light, and a new token.
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/client_impl.h"
#include "proto/transport/edit_limits.h"
#include "proto/transport/stream_time.h"
#include "remora/v1/service.pb.h"

namespace remora {
namespace {

// Shorter gives up on a server that is busy with a long tick; longer holds up the calls behind it.
constexpr std::chrono::seconds kQueuedCallTimeout{60};

absl::StatusOr<v1::DirectRequest> MakeDirectRequest(std::span<const RemoraSpot> spots) {
  if (spots.data() == nullptr && !spots.empty()) {
    return absl::InvalidArgumentError("`spots` is null");
  }
  if (spots.size() > edit_limits::kDirectPoints) {
    return absl::OutOfRangeError(absl::StrCat(spots.size(), " spots, where a measurement may have ",
                                              edit_limits::kDirectPoints));
  }
  v1::DirectRequest request;
  for (size_t i = 0; i < spots.size(); ++i) {
    const dvec3 position_m = ToGlm(spots[i].position_m);
    const vec3 normal = ToGlm(spots[i].normal);
    for (int axis = 0; axis < 3; ++axis) {
      if (!std::isfinite(position_m[axis]) || !std::isfinite(normal[axis])) {
        return absl::InvalidArgumentError(absl::StrCat("spots[", i, "]: a number is not finite"));
      }
      request.add_positions_m(position_m[axis]);
      request.add_normals(normal[axis]);
    }
  }
  return request;
}

TicketResult AskForDirect(CallRunner& caller, const v1::DirectRequest& request) {
  v1::DirectLight light;
  const absl::Status status = caller.Request("MeasureDirect", request, &light, kQueuedCallTimeout);
  if (absl::IsUnimplemented(status)) {
    return {absl::UnimplementedError("the server is of a release that gives no direct light")};
  }
  if (!status.ok()) return {status};
  const auto& lux = light.irradiances_lux();
  if (lux.size() != request.positions_m_size()) {
    return {absl::DataLossError("the server measured another number of spots")};
  }
  TicketResult result{.revision = light.revision()};
  for (int i = 0; i < lux.size(); i += 3) {
    result.direct_lux.push_back({lux[i], lux[i + 1], lux[i + 2]});
  }
  return result;
}

TicketResult OfferToken(CallRunner& caller, const std::string& token) {
  v1::RenewTokenResponse response;
  const absl::Status status =
      caller.Run(caller.connection().StartAs(token, "RenewToken", kQueuedCallTimeout),
                 [&](Call& call) { return call.Exchange(v1::RenewTokenRequest(), &response); });
  if (!absl::IsUnauthenticated(status) && !absl::IsPermissionDenied(status)) {
    caller.connection().SetToken(token);
  }
  return {status};
}

}  // namespace

Result<Ticket> Client::MeasureDirect(std::span<const RemoraSpot> spots) {
  if (impl_->measurements() == nullptr) {
    return Status(kRemoraFailedPrecondition, "only a server can trace direct light");
  }
  absl::StatusOr<v1::DirectRequest> request = MakeDirectRequest(spots);
  if (!request.ok()) return ToPublic(request.status());
  return ToTicket(impl_->measurements()->Add([request = *std::move(request)](CallRunner& caller) {
    return AskForDirect(caller, request);
  }));
}

Result<std::vector<RemoraFloat3>> Client::WaitForDirect(std::span<const RemoraSpot> spots,
                                                        double timeout_s) {
  const StreamTime start = StreamClock::now();
  if (Status flushed = Flush(timeout_s); !flushed.ok()) return flushed;
  const Result<Ticket> ticket = MeasureDirect(spots);
  if (!ticket.ok()) return ticket.status();
  const Status status = ticket->Wait(timeout_s - SecondsBetween(start, StreamClock::now()));
  if (status.code() == kRemoraDeadlineExceeded) {
    return Status(status.code(), "the server did not give the direct light in time");
  }
  if (!status.ok()) return status;
  return std::vector(ticket->direct_lux().begin(), ticket->direct_lux().end());
}

Result<Ticket> Client::RenewToken(const char* token) {
  if (impl_->renewals() == nullptr) {
    return Status(kRemoraFailedPrecondition, "a baked file needs no token");
  }
  std::string text = token != nullptr ? token : "";
  absl::StripAsciiWhitespace(&text);
  if (text.empty()) return Status(kRemoraInvalidArgument, "the token is empty");
  if (const absl::Status status = CheckToken(text); !status.ok()) return ToPublic(status);
  return ToTicket(
      impl_->renewals()->Add([text](CallRunner& caller) { return OfferToken(caller, text); }));
}

}  // namespace remora
