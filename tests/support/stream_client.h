// A real session, with what tests and benchmarks do to it. Failures throw.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/stream/session.h"
#include "remora/v1/service.pb.h"
#include "tests/support/sample_cells.h"
#include "tests/support/server_process.h"

namespace remora::test {

class StreamClient {
 public:
  // An empty address leaves the file of `options` as the only source.
  explicit StreamClient(const std::string& address, SessionOptions options = {});

  Session* operator->() const { return session_.get(); }

  void Look(const ViewRequest& view) const;
  void Watch(const std::vector<SpotRequest>& spots) const;

  // These return the revision.
  uint64_t Edit(const v1::Edit& edit) const;
  uint64_t SetLight(const std::string& name, const v1::LightValues& values) const;
  uint64_t SetIntensity(const std::string& light, float intensity) const;

  [[nodiscard]] v1::Stats ServerStats() const;
  [[nodiscard]] CachedLight Read(const SpotRequest& spot) const;

  // False if the time ran out.
  [[nodiscard]] bool Settle(double timeout_s = kHangTimeoutS) const;
  [[nodiscard]] bool CatchUp(uint64_t revision) const;

  // What a GPU table of any size would hold, had it taken every change.
  const CellBits& Mirror();

 private:
  std::unique_ptr<Session> session_;
  CellBits mirror_;
};

void WriteVec3(dvec3 v, v1::Vec3* message);

}  // namespace remora::test
