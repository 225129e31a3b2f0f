// Says when motion may be sent ahead of edits that were queued before it: when the order can't
// change what comes of either.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "client/edit/motion.h"

namespace remora {

// Whether the edits may put a light on a node or give a node another mesh. A scene from before them
// is then no guide to either. Parents and names never change, so any scene is a guide to those.
bool Rebinds(const v1::EditBatch& edits);

// The nodes of a scene by id, indexed when first needed.
class NodeDirectory {
 public:
  // `scene` may be null.
  explicit NodeDirectory(std::shared_ptr<const v1::SceneState> scene) : scene_(std::move(scene)) {}

  [[nodiscard]] const v1::SceneState* scene() const { return scene_.get(); }

  // The node and its ancestors. Empty if the scene lacks it.
  std::vector<const v1::SceneNode*> Lineage(uint32_t id);

 private:
  std::shared_ptr<const v1::SceneState> scene_;
  absl::flat_hash_map<uint32_t, const v1::SceneNode*> nodes_;
};

// Judges for one motion. Where the scene does not tell, the answer is no.
class MotionOrder {
 public:
  // `bindings_hold` says that no batch that Rebinds is newer than the scene.
  MotionOrder(const Motion& motion, NodeDirectory& directory, bool bindings_hold)
      : motion_(motion), directory_(directory), bindings_hold_(bindings_hold) {}

  bool MayPass(const v1::EditBatch& edits);

 private:
  // A set of things, as targets name them.
  struct Things {
    absl::flat_hash_set<uint32_t> ids;
    absl::flat_hash_set<std::string_view> names;

    [[nodiscard]] bool MayHave(const v1::Target& target) const;
  };

  // Where the moving nodes are in the scene.
  struct Reach {
    bool known = true;  // The scene has them all.
    absl::flat_hash_set<uint32_t> moving;
    Things lineages;  // They and their ancestors.
    Things meshes;    // That they show.
  };

  bool MayPass(const v1::Edit& edit);
  const Reach& reach();
  bool NothingMovesBelow(const v1::Target& node);
  bool StandsStill(uint32_t node);
  bool NodeStandsStill(const v1::Target& node);
  bool LightStandsStill(const v1::Target& light);

  const Motion& motion_;
  NodeDirectory& directory_;
  const bool bindings_hold_;
  std::optional<Reach> reach_;
};

}  // namespace remora
