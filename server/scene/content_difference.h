// The part of Difference() that concerns meshes, materials, textures and who may touch things.
#pragma once

#include <vector>

#include "remora/v1/edit.pb.h"
#include "server/scene/indexed_scene.h"

namespace remora {

// Call the three in order, with the edits of nodes and lights after the first.
class ContentDiffer {
 public:
  ContentDiffer(const IndexedScene& from, const IndexedScene& to, v1::EditBatch& batch)
      : from_(from), to_(to), batch_(batch) {}

  void AddAndSet();
  void Remove();
  void SetRights();

  // Starts the edit that adds a thing of `to`, of any kind.
  v1::Edit* BeginAdding(Thing thing);

  // Names a thing of `to`.
  void Aim(v1::Target* target, Thing thing) const;

 private:
  // Null where a scene lacks it.
  struct Change {
    const Content* before;
    const Content* after;
  };
  template <typename T>
  std::vector<Change> Changes(ThingKind kind, const SharedMap<T>& from, const SharedMap<T>& to);

  void PutTexture(const Change& change);
  void PutMaterial(const Change& change);
  void PutMesh(const Change& change);
  void SetRightsOf(Thing thing, const Rights& before, const Rights& after);

  const IndexedScene& from_;
  const IndexedScene& to_;
  v1::EditBatch& batch_;
  std::vector<Thing> removed_;   // Each after what it used.
  std::vector<uint64_t> added_;  // By Thing::key().
};

}  // namespace remora
