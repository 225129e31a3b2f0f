// Everything in the game is a stretched cube. This gathers the edits that add some.
#pragma once

#include <remora/client.h>

#include <deque>
#include <stdexcept>
#include <vector>

// The example gives up at its first error. A game would log it and go on.
inline void Check(const remora::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <typename T>
T Check(remora::Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

// From (0, 0, 0) to (1, 1, 1). It is uploaded once, however many meshes and players use it.
inline constexpr float kCubeCorners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0,
                                         0, 0, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1};
inline constexpr uint32_t kCubeIndices[] = {0, 4, 6, 0, 6, 2, 1, 3, 7, 1, 7, 5, 0, 1, 5, 0, 5, 4,
                                            2, 6, 7, 2, 7, 3, 0, 2, 3, 0, 3, 1, 4, 5, 7, 4, 7, 6};
inline constexpr RemoraGeometry kCube = {
    .vertex_count = 8, .positions_m = kCubeCorners, .index_count = 36, .indices = kCubeIndices};

// Edits refer to what earlier ones added by name, so that it all goes in one batch.
class Blocks {
 public:
  explicit Blocks(bool transient = false) : transient_(transient) {}

  void Add(RemoraEdit edit) {
    edit.transient = transient_;
    edits_.push_back(edit);
  }

  // A material, and a mesh of the same name that is a cube of it.
  void AddStuff(const char* name, RemoraFloat3 color) {
    Add({.kind = kRemoraAddMaterial,
         .new_name = name,
         .fields = kRemoraFieldBaseColor,
         .material = {.base_color = color}});
    parts_.push_back({.geometry = kCube, .material_name = name});
    Add({.kind = kRemoraAddMesh, .new_name = name, .parts = &parts_.back(), .part_count = 1});
  }

  // A node that shows nothing, and carries others.
  void AddPivot(const char* name, const char* parent, RemoraDouble3 position_m) {
    Add({.kind = kRemoraAddNode,
         .name = parent,
         .new_name = name,
         .fields = kRemoraFieldTranslation,
         .node = {.translation_m = position_m}});
  }

  void AddBlock(const char* stuff, const char* parent, RemoraDouble3 low_m, RemoraDouble3 high_m) {
    Add({.kind = kRemoraAddNode,
         .name = parent,
         .new_name = stuff,
         .fields = kRemoraFieldTranslation | kRemoraFieldScale | kRemoraFieldMesh,
         .node = {.translation_m = low_m,
                  .scale = {high_m.x - low_m.x, high_m.y - low_m.y, high_m.z - low_m.z},
                  .mesh_name = stuff}});
  }

  // The library copies the edits, so this object may go at once.
  remora::Ticket Queue(remora::Client& client) const { return Check(client.Queue(edits_)); }

 private:
  bool transient_;
  std::vector<RemoraEdit> edits_;
  std::deque<RemoraMeshPart> parts_;
};
