// The memory that a scene takes in a world, worked out before any of it is spent.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "server/scene/scene.h"

namespace remora {

struct IndexedScene;

// A world merges the instances of a mesh with no more triangles than the first number, while the
// copies of all such meshes stay within the second. Smaller slows the rays of furnished rooms;
// larger costs 140 bytes a triangle, and time at the start and when such an instance first moves.
inline constexpr uint32_t kMostTrianglesToRepeat = 1 << 13;
inline constexpr uint64_t kMostRepeatedTriangles = 1 << 19;

// It counts each thing at its peak: shown, moved, in an edit's result and in the state that viewers
// get. So moving or unhiding never needs more. It leaves out uploaded assets, which the world keeps
// apart. A copy takes constant time.
class Footprint {
 public:
  Footprint() = default;
  explicit Footprint(const IndexedScene& loaded);

  // Goes from one state of `loaded` to the next, in the time that their difference takes.
  void Follow(const IndexedScene& loaded, const IndexedScene& from, const IndexedScene& to);

  [[nodiscard]] uint64_t bytes() const;

  // What a node or a light takes, whatever it shows or refers to.
  static uint64_t LeastBytesOf(const Node& node);
  static uint64_t LeastBytesOf(const Light& light);

 private:
  // What a mesh takes depends on the nodes that show it.
  struct MeshTally {
    uint64_t own_bytes = 0;
    uint64_t copy_bytes = 0;
    uint64_t pose_bytes = 0;
    uint64_t triangles = 0;
    uint64_t copies = 0;
    uint64_t poses = 0;
  };

  // These take a sign, 1 or -1. A loss wraps round, and so subtracts.
  void CountNode(const IndexedScene& loaded, const IndexedScene& scene, const Node& node,
                 uint64_t sign);
  void CountTally(const MeshTally& tally, uint64_t sign);

  void MeasureMesh(const IndexedScene& loaded, const Scene& scene, uint64_t index);
  void ChangeTally(uint64_t mesh, absl::FunctionRef<void(MeshTally&)> change);

  SharedMap<MeshTally> meshes_;  // By index.
  uint64_t bytes_ = 0;
  uint64_t repeated_triangles_ = 0;
};

}  // namespace remora
