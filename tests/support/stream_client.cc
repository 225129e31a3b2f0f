#include "tests/support/stream_client.h"

#include <utility>

#include "tests/support/server_process.h"

namespace remora::test {
namespace {

constexpr std::chrono::seconds kRequestTimeout{60};

void OrThrow(const absl::Status& status) {
  if (!status.ok()) throw absl::BadStatusOrAccess(status);
}

}  // namespace

StreamClient::StreamClient(const std::string& address, SessionOptions options) {
  if (!address.empty()) options.server.emplace().address = address;
  session_ = Session::Open(options).value();
}

void StreamClient::Look(const ViewRequest& view) const { OrThrow(session_->SetViews({&view, 1})); }

void StreamClient::Watch(const std::vector<SpotRequest>& spots) const {
  OrThrow(session_->SetSpots(spots));
}

uint64_t StreamClient::Edit(const v1::Edit& edit) const {
  v1::EditBatch batch;
  *batch.add_edits() = edit;
  v1::EditResult result;
  OrThrow(session_->connection()->Request("Edit", batch, &result, kRequestTimeout));
  return result.revision();
}

uint64_t StreamClient::SetLight(const std::string& name, const v1::LightValues& values) const {
  v1::Edit edit;
  edit.mutable_set_light()->mutable_light()->set_name(name);
  *edit.mutable_set_light()->mutable_values() = values;
  return Edit(edit);
}

uint64_t StreamClient::SetIntensity(const std::string& light, float intensity) const {
  v1::LightValues values;
  values.set_intensity(intensity);
  return SetLight(light, values);
}

v1::Stats StreamClient::ServerStats() const {
  v1::Stats stats;
  OrThrow(session_->connection()->Request("GetStats", v1::StatsRequest(), &stats, kRequestTimeout));
  return stats;
}

CachedLight StreamClient::Read(const SpotRequest& spot) const {
  return session_->Sample(spot.position_m, spot.normal, spot.normal, spot.footprint_m);
}

bool StreamClient::Settle(double timeout_s) const {
  return WaitUntil([&] { return session_->state().settled; }, timeout_s);
}

bool StreamClient::CatchUp(uint64_t revision) const {
  return WaitUntil([&] { return session_->state().lit_revision >= revision; });
}

const CellBits& StreamClient::Mirror() {
  std::vector<KeyedCell> changes(4096);
  const auto drained = [&] {
    const TakenChanges taken = session_->TakeChanges(changes);
    if (taken.clear) mirror_.clear();
    ApplyChanges({changes.data(), taken.count}, mirror_);
    return !taken.more;
  };
  if (!WaitUntil(drained)) OrThrow(absl::DeadlineExceededError("the changes never end"));
  return mirror_;
}

void WriteVec3(dvec3 v, v1::Vec3* message) {
  message->set_x(v.x);
  message->set_y(v.y);
  message->set_z(v.z);
}

}  // namespace remora::test
