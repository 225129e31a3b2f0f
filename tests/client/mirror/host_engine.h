// A test's engine on the mirror in host memory.
#pragma once

#include <gtest/gtest.h>

#include "client/mirror/host_table.h"
#include "remora/host_mirror.h"
#include "tests/client/mirror/engine_copy.h"
#include "tests/support/server_process.h"

namespace remora::test {

// Holds every update to its budget, and its own copies to the mirror's bytes.
class HostEngine {
 public:
  HostEngine(Client& client, uint32_t budget_bytes)
      : budget_bytes_(budget_bytes), mirror_(Must(HostMirror::Create(client, {budget_bytes}))) {
    EXPECT_EQ(table_.Take(mirror_.latest().table) + probes_.Take(mirror_.latest().probes), 0);
  }

  // Returns whether it is up to date.
  bool RunFrame(dvec3 origin_m) {
    const RemoraHostUpdate& update = mirror_.Update({.origin_m = ToPublic(origin_m)});
    const size_t probe_bytes = probes_.Take(update.probes);
    last_bytes_ = probe_bytes + table_.Take(update.table);
    most_bytes_ = std::max(most_bytes_, last_bytes_);
    EXPECT_LE(last_bytes_, std::max(budget_bytes_, probe_bytes + HostTable::kMostFixedBytes));
    return update.up_to_date != 0;
  }

  void CatchUp(dvec3 origin_m) {
    ASSERT_TRUE(WaitUntil([&] {
      while (!RunFrame(origin_m)) {
        if (last_bytes_ == 0) return false;
      }
      return true;
    }));
  }

  [[nodiscard]] const RemoraHostUpdate& latest() const { return mirror_.latest(); }
  [[nodiscard]] const EngineCopy& table() const { return table_; }
  [[nodiscard]] const EngineCopy& probes() const { return probes_; }
  [[nodiscard]] size_t last_bytes() const { return last_bytes_; }
  [[nodiscard]] size_t most_bytes() const { return most_bytes_; }

 private:
  size_t budget_bytes_;
  HostMirror mirror_;
  EngineCopy table_;
  EngineCopy probes_;
  size_t last_bytes_ = 0;
  size_t most_bytes_ = 0;
};

}  // namespace remora::test
