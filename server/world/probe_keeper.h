// Keeps the reflection probes that clients want up to date.
//
// A probe is traced whole, from the cells' light. It is traced again after an edit, and now and
// then until the cells that it sees are lit well. It is published when it has changed enough.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/world/probe_tracer.h"
#include "server/world/world.h"

namespace remora {

// A tick, as the probes see it.
struct ProbeTick {
  SceneView scene;
  SceneView resting_scene;
  uint64_t checked_revision;  // The newest whose changes the cells have been told of.
  bool are_cells_calm;        // Those that clients want have settled.
  bool are_cells_traced;      // If not, there is no better light to wait for.
  double now_s;
  double budget_ms;  // Zero to go by `paths` instead of the clock.
  uint32_t paths;
};

class ProbeKeeper {
 public:
  // All must outlive it. It only casts rays in `world`.
  ProbeKeeper(World& world, Device& device, DeviceCache& cache, WorkQueues& queues)
      : world_(world), tracer_(device, world.lattice(), cache, queues) {}

  // A wish for no probes forgets the client.
  void SetWish(uint64_t client, ProbeWish wish);
  // The light may differ from `revision` on.
  void NoteEdit(uint64_t revision, double now_s);
  // The cells measure their light anew, with no edit.
  void NoteRestart();
  // Geometry that rests has changed, so other probes and places may be better.
  void NoteNewGeometry();

  // Chooses and traces for about the budget, and waits for the device.
  absl::Status Advance(const ProbeTick& tick);

  // Adds the probes' changes, and holds back the progress of those who wait for probes.
  void Report(TickResult& result);

  [[nodiscard]] bool has_work() const { return has_work_; }
  // Some probe waits for cells that only it may want.
  [[nodiscard]] bool waits_for_cells() const { return waits_for_cells_; }
  [[nodiscard]] uint64_t rays() const { return tracer_.rays(); }

 private:
  struct Entry {
    uint32_t place = 0;
    ProbePtr published;
    bool is_place_old = false;
    uint32_t clients = 0;  // That want it.
    float rank = 0;        // The best that it has had among their wishes.
    double wanted_s = 0;   // When it came to be wanted or, if it no longer is, last was.
    // Of its last tracing.
    double traced_s = 0;
    uint64_t revision = 0;
    uint32_t tries = 0;       // Since the last edit that followed a pause.
    uint32_t calm_tries = 0;  // Those since any edit that found the clients' cells calm.
    bool is_final = false;
    bool is_due = true;  // It need not wait for its next try.
  };

  struct Client {
    ProbeWish wish;
    ProbeWish chosen_for;
    uint32_t count = 0;  // The most that it could have then.
    bool must_choose = true;
    uint64_t turn = 0;  // When it last chose.
    ProbeKeys keys = std::make_shared<const std::vector<Key>>();
  };

  [[nodiscard]] uint32_t CountFor(const ProbeWish& wish) const;
  absl::Status Choose(Client& client, const ProbeTick& tick);
  absl::StatusOr<std::vector<uint32_t>> PlacesOf(std::span<const Key> keys, const SceneView& scene);
  void Want(Client& client, std::vector<Key> keys);
  // The keys to trace now, the most urgent first.
  std::vector<Key> FindDue(size_t most);
  absl::Status Trace(std::span<const Key> keys, const ProbeTick& tick);
  void TakeIn(const ProbeTracer::Outcome& outcome, const ProbeTick& tick, Entry& entry);
  void DropSpare();

  [[nodiscard]] bool IsOutdated(const Entry& entry) const {
    return entry.revision < edit_revision_ || entry.is_place_old;
  }

  World& world_;
  ProbeTracer tracer_;
  std::map<uint64_t, Client> clients_;
  absl::flat_hash_map<Key, Entry> entries_;
  absl::flat_hash_map<Key, uint32_t> places_;  // Of all that choices have looked at.
  std::vector<ProbeUpdate> updates_;
  uint64_t edit_revision_ = 0;
  uint64_t turns_ = 0;
  double now_s_ = 0;
  double edited_s_ = -kFar;
  double ms_per_probe_ = 0;  // As lately measured, or 0.
  bool has_work_ = false;
  bool waits_for_cells_ = false;
};

}  // namespace remora
