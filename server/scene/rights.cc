#include "server/scene/rights.h"

#include <array>
#include <utility>

namespace remora {
namespace {

constexpr int kThingKeyBits = 35;
// With fewer, a player can't undo an older removal; more take memory.
constexpr size_t kMostFormerOwners = 65536;

uint64_t AgeKey(Thing thing) { return uint64_t{thing.id} << 8 | static_cast<uint8_t>(thing.kind); }

uint64_t OwnerKey(const std::string& owner) {
  return uint64_t{std::hash<std::string>()(owner)} << kThingKeyBits;
}

}  // namespace

const char* KindName(ThingKind kind) {
  constexpr std::array kNames = {"node", "light", "material", "mesh", "texture"};
  return kNames[static_cast<size_t>(kind)];
}

const Rights& RightsTable::Of(Thing thing) const {
  static const Rights kNoRights;
  const Rights* rights = all_.Find(thing.key());
  return rights != nullptr ? *rights : kNoRights;
}

void RightsTable::Set(Thing thing, Rights rights) {
  if (const std::string& owner = Of(thing).owner; !owner.empty()) {
    by_owner_.Erase(OwnerKey(owner) | thing.key());
  }
  if (!rights.owner.empty()) by_owner_.Mutable(OwnerKey(rights.owner) | thing.key());
  if (rights == Rights()) {
    all_.Erase(thing.key());
  } else {
    all_.Mutable(thing.key()) = std::move(rights);
  }
}

void RightsTable::Retire(Thing thing) {
  former_owners_.Erase(AgeKey(thing));
  if (const std::string& owner = Of(thing).owner; !owner.empty()) {
    if (former_owners_.size() == kMostFormerOwners) former_owners_.Erase(former_owners_.KeyAt(0));
    former_owners_.Mutable(AgeKey(thing)) = owner;
  }
  Set(thing, {});
}

bool RightsTable::WasOwnedBy(Thing thing, const std::string& player) const {
  const std::string* owner = former_owners_.Find(AgeKey(thing));
  return owner != nullptr && *owner == player;
}

std::vector<Thing> RightsTable::OwnedBy(const std::string& player) const {
  std::vector<Thing> things;
  const uint64_t first = OwnerKey(player);
  for (auto entry = by_owner_.LowerBound(first);
       entry != by_owner_.end() && (entry.key() ^ first) >> kThingKeyBits == 0; ++entry) {
    const Thing thing = Thing::OfKey(entry.key());
    if (Of(thing).owner == player) things.push_back(thing);
  }
  return things;
}

}  // namespace remora
