// How far one client's light has come, judged by the cells that its own rays find.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/stages/want.h"
#include "server/world/world.h"

namespace remora {

class Settling {
 public:
  // The client wants something else now, in the scene of `revision`.
  void Restart(uint64_t revision);

  // What its rays found in a tick, when the cells knew of all changes up to `checked_revision`.
  void NoteFindings(const Findings& findings, uint64_t checked_revision);
  // `marked` says that the sweep also looked for new cells.
  void EndSweep(bool marked);

  // What holds for all the cells of the world holds for the client's.
  void NoteWorld(uint64_t lit_revision, bool settled);

  [[nodiscard]] uint64_t lit_revision() const { return lit_revision_; }
  [[nodiscard]] bool settled() const { return settled_; }

 private:
  // The sweeps that a verdict rests on. Fewer overlook cells that are seldom hit; more delay it.
  static constexpr size_t kSweepsToJudge = 4;
  static constexpr uint64_t kNoRevision = ~uint64_t{0};

  struct Sweep {
    uint64_t lit_revision = 0;
    uint32_t unsettled = kUnsettledRays + 1;
  };

  std::array<Sweep, kSweepsToJudge> last_{};  // The oldest first.
  Sweep present_;
  uint32_t sweeps_explored_ = 0;
  uint64_t first_revision_ = 0;
  uint64_t lit_revision_ = 0;
  bool is_quiet_ = false;  // Its rays find nothing awake, in whatever revision.
  bool settled_ = false;
};

}  // namespace remora
