#include "server/scene/registrar.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/scene/quota.h"
#include "server/scene/text.h"

namespace remora {

// Lower ranks go first, so that a player can't take a name away from others by using it too.
int Registrar::RankOf(Thing thing) const {
  if (added_.contains(thing.key())) return 0;
  const std::string& owner = edited_.rights.Of(thing).owner;
  return owner == actor_.player ? 1 : owner.empty() ? 2 : 3;
}

absl::StatusOr<uint32_t> Registrar::Resolve(ThingKind kind, const v1::Target& target) const {
  // A thing of the file may be renumbered by a new export, but never becomes one that an edit
  // added.
  const bool is_of_file = target.id() != 0 && target.id() < kFirstAddedId;
  const auto rank = [&](uint32_t id) {
    return is_of_file && id >= kFirstAddedId ? -1 : RankOf({kind, id});
  };
  const auto find_in = [&](const auto& catalog) -> absl::StatusOr<uint32_t> {
    const auto serial = catalog.Find(KindName(kind), target.id(), target.name(), rank);
    if (!serial.ok()) return serial.status();
    return catalog[*serial].id;
  };
  if (kind == ThingKind::kNode) return find_in(edited_.nodes);
  if (kind != ThingKind::kLight) return find_in(edited_.ShelfOf(kind).catalog);

  // Blender names a light and the object that holds it apart, and artists know the object's name.
  if (target.id() == 0 && edited_.nodes.Has(target.name())) {
    int best_rank = INT_MAX;
    for (const uint64_t serial : edited_.lights.Named(target.name())) {
      best_rank = std::min(best_rank, RankOf({kind, edited_.lights[serial].id}));
    }
    const absl::StatusOr<uint32_t> node = Resolve(ThingKind::kNode, target);
    const auto lights = node.ok() ? edited_.lights.CarriedBy(*node) : std::vector<uint64_t>();
    if (lights.size() == 1) {
      const uint32_t id = edited_.lights[lights[0]].id;
      if (RankOf({kind, id}) < best_rank) return id;
    }
  }
  return find_in(edited_.lights);
}

absl::StatusOr<uint32_t> Registrar::Find(ThingKind kind, const v1::Target& target, Right right) {
  absl::StatusOr<uint32_t> id = Resolve(kind, target);
  if (!id.ok()) return id;
  if (absl::Status status = Require({kind, *id}, right); !status.ok()) return status;
  if (right != Right::kNone) NoteChanged({kind, *id});
  return id;
}

Right Registrar::GrantOn(Thing thing) const {
  const auto& grants = edited_.rights.Of(thing).grants;
  const auto of = [&](const std::string& player) {
    const auto grant = grants.find(player);
    return grant != grants.end() ? grant->second : Right::kNone;
  };
  return std::max(of(actor_.player), of(kEveryPlayer));
}

Right Registrar::RightTo(Thing thing) const {
  const std::string& owner = edited_.rights.Of(thing).owner;
  if (owner == actor_.player) return Right::kOwn;
  Right right = GrantOn(thing);
  uint32_t above = thing.kind == ThingKind::kNode    ? edited_.nodes.ById(thing.id).parent
                   : thing.kind == ThingKind::kLight ? edited_.lights.ById(thing.id).node
                                                     : 0;
  for (; above != 0; above = edited_.nodes.ById(above).parent) {
    const Thing node{ThingKind::kNode, above};
    if (edited_.rights.Of(node).owner == owner) right = std::max(right, GrantOn(node));
  }
  return right;
}

bool Registrar::Allows(Thing thing, Right right) const {
  return !is_player() || right == Right::kNone || RightTo(thing) >= right;
}

absl::Status Registrar::Require(Thing thing, Right right) const {
  if (Allows(thing, right)) return absl::OkStatus();
  constexpr std::array kLacks = {"", ", and has no grant to change or use it",
                                 ", and has no grant to remove it", ""};
  return absl::PermissionDeniedError(absl::StrCat(
      "the player ", Quoted(actor_.player), " does not own the ", KindName(thing.kind), " ",
      thing.id, " ", Quoted(*edited_.NameOf(thing)), kLacks[static_cast<size_t>(right)]));
}

absl::Status Registrar::RequireEditor(const char* deed) const {
  if (!is_player()) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("only an editor may ", deed));
}

absl::Status Registrar::RequireUse(Thing thing) const {
  return edited_.rights.Of(thing).owner.empty() ? absl::OkStatus() : Require(thing, Right::kChange);
}

absl::StatusOr<int> Registrar::FindToUse(ThingKind kind, const v1::Target& target) const {
  const absl::StatusOr<uint32_t> id = Resolve(kind, target);
  if (!id.ok()) return id.status();
  if (absl::Status status = RequireUse({kind, *id}); !status.ok()) return status;
  return edited_.ShelfOf(kind).catalog.ById(*id).index;
}

absl::Status Registrar::SetTransient(bool transient) {
  transient_ = transient;
  if (!transient || !actor_.lease.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("a transient edit needs a client to vanish with");
}

// Ids wrap round in the end, and then skip those that are still in use.
uint32_t Registrar::NewId() {
  constexpr std::array kKinds = {ThingKind::kNode, ThingKind::kLight, ThingKind::kMaterial,
                                 ThingKind::kMesh, ThingKind::kTexture};
  for (uint32_t& next = edited_.next_id;;) {
    if (next >= 2 * kFirstAddedId) next = kFirstAddedId;
    const uint32_t id = next++;
    const auto has_it = [&](ThingKind kind) { return edited_.NameOf({kind, id}) != nullptr; };
    if (std::ranges::none_of(kKinds, has_it)) return *new_ids_.insert(id).first;
  }
}

// A player may bring its own back, as an undo does. With another's id, its thing would pass for
// that one: in undo records, in a host's transforms, or as a joint.
bool Registrar::MayTake(Thing thing) const {
  return new_ids_.contains(thing.id) || edited_.rights.WasOwnedBy(thing, actor_.player);
}

// A skin may come before its joints.
absl::Status Registrar::RequireJoint(uint32_t node) const {
  const Thing joint{ThingKind::kNode, node};
  if (edited_.NameOf(joint) != nullptr) return Require(joint, Right::kChange);
  if (!is_player() || node == 0 || MayTake(joint)) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("no node has the id ", node, ", which is a joint's"));
}

absl::StatusOr<uint32_t> Registrar::Admit(Thing thing, const std::string& name) {
  if (name.size() > kMaxNameBytes) {
    return absl::InvalidArgumentError(absl::StrCat("a name has ", kMaxNameBytes, " bytes at most"));
  }
  if (thing.id >= 2 * kFirstAddedId || edited_.NameOf(thing) != nullptr) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the id ", thing.id, " is taken, or too large; saved edits apply once, or after a reset"));
  }
  if (thing.id == 0) thing.id = NewId();
  if (thing.kind > ThingKind::kLight && thing.id < kFirstAddedId) {
    return absl::InvalidArgumentError(absl::StrCat("the id ", thing.id, " is below 2^30"));
  }
  if (is_player() && !MayTake(thing)) {
    return absl::PermissionDeniedError(
        absl::StrCat("a player can't pick the id ", thing.id, "; 0 lets the server pick"));
  }
  if (absl::Status status = Charge({.things = 1}); !status.ok()) return status;
  edited_.next_id = std::max(edited_.next_id, thing.id + 1);
  edited_.rights.Set(thing, {actor_.player, transient_ ? actor_.lease : "", {}});
  added_.insert(thing.key());
  return thing.id;
}

absl::StatusOr<uint32_t> Registrar::SetAccess(const v1::SetAccess& edit) {
  if (!v1::ThingKind_IsValid(edit.kind()) || !v1::SetAccess::Access_IsValid(edit.access())) {
    return absl::InvalidArgumentError("the kind or the access is not one that this server knows");
  }
  const std::string& player = edit.player();
  const auto right = static_cast<Right>(edit.access());
  if (player.empty() || player.size() > kMaxNameBytes ||
      (right == Right::kOwn && player == kEveryPlayer)) {
    return absl::InvalidArgumentError("access needs a player's name, and a thing has one owner");
  }
  const auto kind = static_cast<ThingKind>(edit.kind());
  absl::StatusOr<uint32_t> id = Find(kind, edit.target(), Right::kOwn);
  if (!id.ok()) return id;

  Rights rights = edited_.rights.Of({kind, *id});
  if ((right == Right::kOwn) != (rights.owner == player)) {
    if (absl::Status status = RequireEditor("change an owner"); !status.ok()) return status;
    rights.owner = right == Right::kOwn ? player : "";
  }
  rights.grants.erase(player);
  if (right == Right::kChange || right == Right::kRemove) rights.grants[player] = right;
  if (rights.grants.size() > kMaxGrants) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a thing has ", kMaxGrants, " grants at most"));
  }
  edited_.rights.Set({kind, *id}, std::move(rights));
  return id;
}

absl::Status Registrar::Charge(const Usage& usage) {
  if (!is_player()) return absl::OkStatus();
  charged_.things += usage.things;
  charged_.triangles += usage.triangles;
  charged_.bytes += usage.bytes;
  return CheckHoldings({.usage = charged_}, {}, actor_.quota);
}

absl::Status Registrar::CheckQuota(const IndexedScene& before) const {
  if (!is_player()) return absl::OkStatus();
  // A grant lets a player grow what is not its own: within the owner's quota or, where there is no
  // owner, each thing within a quota of its own.
  absl::Status status;
  std::set<std::string> owners = {actor_.player};
  for (const uint64_t key : changed_) {
    const std::array thing = {Thing::OfKey(key)};
    if (const std::string& owner = edited_.rights.Of(thing[0]).owner; !owner.empty()) {
      owners.insert(owner);
    } else {
      status.Update(
          CheckHoldings(HoldingsOf(edited_, thing), HoldingsOf(before, thing), actor_.quota));
    }
  }
  for (const std::string& owner : owners) {
    status.Update(CheckHoldings(HoldingsOf(edited_, edited_.rights.OwnedBy(owner)),
                                HoldingsOf(before, before.rights.OwnedBy(owner)), actor_.quota));
  }
  return status;
}

}  // namespace remora
