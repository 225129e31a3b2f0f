// Who owns the things of a scene, and who else may touch them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "server/scene/shared_map.h"

namespace remora {

// Their numbers are those of edit.proto.
enum class ThingKind : uint8_t { kNode, kLight, kMaterial, kMesh, kTexture };
enum class Right : uint8_t { kNone, kChange, kRemove, kOwn };

const char* KindName(ThingKind kind);

struct Thing {
  ThingKind kind = ThingKind::kNode;
  uint32_t id = 0;

  [[nodiscard]] uint64_t key() const { return uint64_t{static_cast<uint8_t>(kind)} << 32 | id; }
  static Thing OfKey(uint64_t key) {
    return {static_cast<ThingKind>(key >> 32 & 7), static_cast<uint32_t>(key)};
  }
};

inline constexpr char kEveryPlayer[] = "*";

struct Rights {
  std::string owner;  // A player, or empty.
  std::string lease;  // The client that it vanishes with, or empty.
  std::map<std::string, Right> grants;

  bool operator==(const Rights&) const = default;
};

// What things take. A node counts once for each of its placements.
struct Usage {
  uint64_t things = 0;
  uint64_t triangles = 0;
  uint64_t bytes = 0;
};

// What a player's own things may come to.
struct Quota {
  uint64_t things = 1024;
  uint64_t triangles = 1'000'000;  // Those of its meshes, and again those that its nodes show.
  uint64_t mib = 64;               // Of their poses, and of an asset each time that they use it.
  double brightness = 1e5;         // Of a light in candela, and of a material in nits.
};

// Who makes an edit.
struct Actor {
  std::string player;  // Empty for an editor, who may do anything.
  std::string lease;   // Names its client, if that has named itself.
  Quota quota{};
};

// A copy takes constant time.
class RightsTable {
 public:
  // By Thing::key(). Things that belong to no player, stay, and have no grants are left out.
  [[nodiscard]] const SharedMap<Rights>& all() const { return all_; }

  // The reference lasts until the next Set.
  [[nodiscard]] const Rights& Of(Thing thing) const;
  void Set(Thing thing, Rights rights);

  [[nodiscard]] std::vector<Thing> OwnedBy(const std::string& player) const;

  // For a thing that is removed. Its owner is remembered for a while.
  void Retire(Thing thing);
  [[nodiscard]] bool WasOwnedBy(Thing thing, const std::string& player) const;

 private:
  SharedMap<Rights> all_;
  SharedMap<std::string> former_owners_;  // By id and then kind, so the oldest come first.
  SharedMap<bool> by_owner_;              // Its keys are things', below a hash of the owner.
};

}  // namespace remora
