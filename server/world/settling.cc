#include "server/world/settling.h"

#include <algorithm>

namespace remora {

void Settling::Restart(uint64_t revision) {
  first_revision_ = revision;
  sweeps_explored_ = 0;
  settled_ = is_quiet_ = false;
}

void Settling::NoteFindings(const Findings& findings, uint64_t checked_revision) {
  present_.lit_revision = std::min(present_.lit_revision, checked_revision - findings.lag);
  present_.unsettled = std::min(present_.unsettled + findings.unsettled, kUnsettledRays + 1);
  if (present_.unsettled > kUnsettledRays) settled_ = is_quiet_ = false;
}

void Settling::EndSweep(bool marked) {
  std::shift_left(last_.begin(), last_.end(), 1);
  last_.back() = present_;
  present_ = {kNoRevision, 0};
  if (marked) sweeps_explored_ = std::min(sweeps_explored_ + 1, kWantedSweeps);

  uint64_t lit_revision = kNoRevision;
  bool all_settled = true;
  for (const Sweep& sweep : last_) {
    lit_revision = std::min(lit_revision, sweep.lit_revision);
    all_settled &= sweep.unsettled <= kUnsettledRays;
  }
  is_quiet_ = all_settled && sweeps_explored_ == kWantedSweeps;
  settled_ = is_quiet_ && (settled_ || lit_revision >= std::max(first_revision_, lit_revision_));
  lit_revision_ = std::max(lit_revision_, lit_revision);
}

void Settling::NoteWorld(uint64_t lit_revision, bool settled) {
  if (settled && lit_revision >= first_revision_) {
    last_.fill({lit_revision, 0});
    present_ = last_.back();
    settled_ = true;
  } else if (settled_ || is_quiet_) {
    return;  // It can be settled only for the revision that its own rays have seen.
  }
  lit_revision_ = std::max(lit_revision_, lit_revision);
}

}  // namespace remora
