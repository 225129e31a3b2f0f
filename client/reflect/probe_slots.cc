#include "client/reflect/probe_slots.h"

#include <algorithm>
#include <utility>

namespace remora {
namespace {

constexpr int kFullWeight = 255;
// What a probe's weight gains or loses in a frame. More shows as a pop; less lets a walker pass a
// probe before it counts.
constexpr int kFadePerFrame = 15;
// One slot more for so many probes. With fewer spare ones, fades are cut short; more cost memory.
constexpr uint32_t kProbesPerSpareSlot = 32;

}  // namespace

ProbeSlots::ProbeSlots(uint32_t probes)
    : slots_(probes + (probes + kProbesPerSpareSlot - 1) / kProbesPerSpareSlot) {}

ProbeSlots::Frame ProbeSlots::Advance(const ProbeSetPtr& set, size_t most_uploads) {
  Frame frame;
  if (Shows(set)) return frame;
  if (set_ != nullptr && (set == nullptr || set->lattice() != set_->lattice())) {
    std::ranges::fill(slots_, Slot());
    slot_of_.clear();
  }
  set_ = set;
  up_to_date_ = true;

  std::vector<ShadedProbePtr> due;
  for (Slot& slot : slots_) slot.is_held = false;
  for (size_t i = 0; set != nullptr && i < set->probes().size(); ++i) {
    const ShadedProbePtr& probe = set->probes()[i];
    const auto known = slot_of_.find(probe->probe->key);
    if (known != slot_of_.end()) slots_[known->second].is_held = true;
    if (known == slot_of_.end() || slots_[known->second].probe != probe) due.push_back(probe);
  }
  up_to_date_ = due.size() <= most_uploads;
  std::ranges::stable_sort(due, {}, [&](const ShadedProbePtr& probe) {
    const auto known = slot_of_.find(probe->probe->key);
    return known != slot_of_.end() ? slots_[known->second].upload_number : 0;
  });
  due.resize(std::min(due.size(), most_uploads));
  for (ShadedProbePtr& probe : due) {
    const auto known = slot_of_.find(probe->probe->key);
    const uint32_t slot = known != slot_of_.end() ? known->second : TakeSlot();
    slot_of_[probe->probe->key] = slot;
    slots_[slot].probe = probe;
    slots_[slot].is_held = true;
    slots_[slot].upload_number = ++uploads_;
    frame.uploads.push_back({slot, std::move(probe)});
  }

  std::vector indexed(slots_.size(), IndexedProbe{.weight = 0});
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    if (slot.probe == nullptr) continue;
    slot.weight =
        std::clamp(slot.weight + (slot.is_held ? kFadePerFrame : -kFadePerFrame), 0, kFullWeight);
    if (slot.weight == 0) {
      slot_of_.erase(std::exchange(slot.probe, nullptr)->probe->key);
      continue;
    }
    up_to_date_ &= slot.is_held && slot.weight == kFullWeight;
    indexed[i] = {slot.probe->probe->key, slot.probe->probe->place,
                  static_cast<uint8_t>(slot.weight)};
  }
  frame.index = MakeProbeIndex(indexed);
  return frame;
}

uint32_t ProbeSlots::TakeSlot() {
  const auto least = std::ranges::min_element(
      slots_, {}, [](const Slot& slot) { return std::pair(slot.is_held, slot.weight); });
  if (least->probe != nullptr) slot_of_.erase(least->probe->probe->key);
  *least = {};
  return least - slots_.begin();
}

}  // namespace remora
