// The emitters of a scene's primitives on a device, each with its tree, in its mesh's space.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/world/device_meshes.h"

namespace remora {

// Nothing else is put in its place while it lasts.
struct GlowSource {
  uint32_t first_emitter = 0;
  uint32_t first_node = 0;
  EmitterSummary summary;  // Without power if no triangle has any area.
  Holds holds;
};

class GlowSources {
 public:
  // All three must outlive it.
  GlowSources(Device& device, Trees& trees, const DeviceMeshes& meshes,
              const Preparations& preparations);

  // Drops what is outdated, and takes what was prepared in its place. Call it after the meshes'.
  void Update(const Scene& scene, const ContentChange& content);

  // That of an emissive primitive of an instance. `first_facet` is the primitive's in its mesh. The
  // source is complete after Commit.
  std::shared_ptr<const GlowSource> Of(const Scene& scene, const Instance& instance,
                                       uint32_t primitive, uint32_t first_facet);
  // Brings the device up to date.
  void Commit();

  void Fill(Emitters& view, Holds& holds) const;

 private:
  // A source in its mesh's own pose, with what posing it takes.
  struct Unposed {
    BoundTexture texture;
    GlowSource source{};
    uint32_t emitters = 0;
    uint32_t nodes = 0;
    const float* brightness = nullptr;  // See EmitterTree.
    const uint32_t* node_order = nullptr;
    std::vector<uint32_t> level_sizes{};
  };

  // What Commit is to pose.
  struct Posing {
    absl::flat_hash_map<std::pair<const PosedTree*, uint32_t>, size_t> known;
    std::vector<std::shared_ptr<GlowSource>> sources;
    std::vector<EmitterJob> jobs;
    JobPasses passes;
    uint32_t boxes = 0;
  };

  void Refresh(const Scene& scene, int mesh);
  std::shared_ptr<const Unposed> Add(const EmitterTree& tree);
  std::shared_ptr<const GlowSource> Pose(const Unposed& rest, const PosedTree& pose,
                                         uint32_t first_facet);

  Device& device_;
  Trees& trees_;
  const DeviceMeshes& meshes_;
  const Preparations& preparations_;
  Uploader uploader_;
  PooledArray<Emitter> emitters_;
  PooledArray<LightNode> nodes_;
  // By mesh and primitive.
  absl::flat_hash_map<int, absl::flat_hash_map<uint32_t, std::shared_ptr<const Unposed>>> unposed_;
  Posing posing_;
  Buffer<Aabb> boxes_;
  Buffer<EmitterBounds> bounds_;
};

}  // namespace remora
