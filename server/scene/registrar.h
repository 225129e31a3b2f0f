// Finds the things that a batch of edits names, gives ids to those that it adds, and decides what
// its actor may do to each.
#pragma once

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/indexed_scene.h"

namespace remora {

// Every way from a Target or an id to a thing leads through Find or Require, so an edit can't leave
// the check out.
class Registrar {
 public:
  // Both must outlive it.
  Registrar(IndexedScene& edited, const Actor& actor) : edited_(edited), actor_(actor) {}

  [[nodiscard]] const Actor& actor() const { return actor_; }
  [[nodiscard]] bool is_player() const { return !actor_.player.empty(); }

  // PERMISSION_DENIED unless the actor has that right to the thing. The result is an id.
  [[nodiscard]] absl::StatusOr<uint32_t> Find(ThingKind kind, const v1::Target& target,
                                              Right right);
  [[nodiscard]] absl::Status Require(Thing thing, Right right) const;
  [[nodiscard]] bool Allows(Thing thing, Right right) const;
  [[nodiscard]] absl::Status RequireEditor(const char* deed) const;
  [[nodiscard]] absl::Status RequireJoint(uint32_t node) const;

  // For a mesh, material or texture that another thing is to use. The result is its index.
  [[nodiscard]] absl::StatusOr<int> FindToUse(ThingKind kind, const v1::Target& target) const;
  [[nodiscard]] absl::Status RequireUse(Thing thing) const;

  // Says whether what is admitted from now on is transient.
  absl::Status SetTransient(bool transient);

  // Checks the name and the id of a thing that is about to be added, and makes it the actor's. The
  // result is the id, which is a new one for 0.
  absl::StatusOr<uint32_t> Admit(Thing thing, const std::string& name);
  uint32_t NewId();
  void Forget(Thing thing) { edited_.rights.Retire(thing); }

  absl::StatusOr<uint32_t> SetAccess(const v1::SetAccess& edit);

  // Counts what the batch adds, before that takes any memory, and stops a player who has added more
  // than a whole quota.
  absl::Status Charge(const Usage& usage);

  // For a thing that changes without having been found, and may grow by it.
  void NoteChanged(Thing thing) {
    if (is_player()) changed_.insert(thing.key());
  }

  // For the end of the batch. A player who is over its quota may do all that doesn't make it worse.
  [[nodiscard]] absl::Status CheckQuota(const IndexedScene& before) const;

 private:
  [[nodiscard]] absl::StatusOr<uint32_t> Resolve(ThingKind kind, const v1::Target& target) const;
  [[nodiscard]] int RankOf(Thing thing) const;
  [[nodiscard]] bool MayTake(Thing thing) const;
  [[nodiscard]] Right GrantOn(Thing thing) const;
  [[nodiscard]] Right RightTo(Thing thing) const;

  IndexedScene& edited_;
  const Actor& actor_;
  bool transient_ = false;
  absl::flat_hash_set<uint64_t> added_;  // By Thing::key().
  absl::flat_hash_set<uint64_t> changed_;
  absl::flat_hash_set<uint32_t> new_ids_;
  Usage charged_;
};

}  // namespace remora
