#include "server/world/preparations.h"

#include <algorithm>
#include <utility>

#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "absl/container/flat_hash_map.h"

namespace remora {
namespace {

// Preparing takes one in this many cores. Fewer cores delay a large mesh; more take them from the
// tick and the streams.
constexpr int kCoresPerPreparingThread = 4;

}  // namespace

struct Preparations::Work {
  void BuildMesh(int mesh, Intersector intersector) {
    auto recipe = merged ? merged->recipes[mesh] : std::make_shared<const MeshRecipe>(scene, mesh);
    if (recipe->shape.triangles == 0) return;
    BuildEmitters(mesh, nullptr);
    if (merged && merged->is_merged[mesh]) return;
    absl::StatusOr<BuiltTree> tree = BuildMeshTree(*recipe, intersector);
    if (!tree.ok()) return;
    auto built = std::make_shared<BuiltMesh>(BuiltMesh{std::move(recipe), *std::move(tree)});
    const std::lock_guard lock(filling);
    meshes[scene.meshes[mesh].get()] = std::move(built);
  }

  // Leaves out those that emit alike in `from`, if there is one.
  void BuildEmitters(int mesh, const Scene* from) {
    std::optional<MeshShape> shape;
    for (const Primitive& primitive : scene.meshes[mesh]->primitives) {
      const Material& material = scene.materials[primitive.material];
      if (!Emits(material)) continue;
      const BoundTexture texture(scene, material.emission_texture);
      if (from != nullptr) {
        const Material& before = from->materials[primitive.material];
        if (Emits(before) && BoundTexture(*from, before.emission_texture) == texture) continue;
      }
      if (!shape) shape = MeasureMesh(*scene.meshes[mesh]);
      auto built = std::make_shared<EmitterTree>(primitive, texture, shape->middle);
      const std::lock_guard lock(filling);
      emitters[&primitive] = std::move(built);
    }
  }

  const Scene scene;  // It keeps the keys below alive.
  std::shared_ptr<const MergedScene> merged{};
  absl::flat_hash_map<const Mesh*, std::shared_ptr<const BuiltMesh>> meshes{};
  absl::flat_hash_map<const Primitive*, std::shared_ptr<const EmitterTree>> emitters{};
  std::mutex filling{};
};

std::shared_ptr<const void> Preparations::Prepare(const Scene& from, const Scene& to,
                                                  uint32_t most_threads) {
  const bool is_another = IsAnotherScene(from, to);
  ContentChange change(is_another ? Scene() : from, to);
  std::erase_if(change.rebuilt, [&](int mesh) {
    return mesh >= std::ssize(to.meshes) || to.meshes[mesh]->primitives.empty();
  });
  if (change.rebuilt.empty() && change.other_emitters.empty()) return nullptr;

  // In an arena of its own, the tick's thread never picks up its tasks while it waits for others.
  int threads = std::max(tbb::info::default_concurrency() / kCoresPerPreparingThread, 1);
  if (most_threads > 0) threads = std::min(threads, static_cast<int>(most_threads));
  tbb::task_arena arena(threads, 1, tbb::task_arena::priority::low);
  const std::shared_ptr<Work> work(new Work{to});
  arena.execute([&] {
    if (is_another) work->merged = MergeScene(to, origin_m_, intersector_).value_or(nullptr);
    tbb::parallel_for(size_t{0}, change.rebuilt.size(),
                      [&](size_t i) { work->BuildMesh(change.rebuilt[i], intersector_); });
    tbb::parallel_for(size_t{0}, change.other_emitters.size(),
                      [&](size_t i) { work->BuildEmitters(change.other_emitters[i], &from); });
  });

  const std::lock_guard lock(mutex_);
  std::erase_if(results_, [](const std::weak_ptr<const Work>& result) { return result.expired(); });
  results_.push_back(work);
  return work;
}

template <typename Find>
auto Preparations::Search(Find find) const {
  const std::lock_guard lock(mutex_);
  decltype(find(std::declval<const Work&>())) found;
  for (size_t i = results_.size(); i-- > 0 && found == nullptr;) {
    if (const std::shared_ptr<const Work> work = results_[i].lock()) found = find(*work);
  }
  return found;
}

std::shared_ptr<const MergedScene> Preparations::FindMerged(const Scene& scene) const {
  return Search(
      [&](const Work& work) { return IsAnotherScene(work.scene, scene) ? nullptr : work.merged; });
}

std::shared_ptr<const BuiltMesh> Preparations::FindMesh(const Scene& scene, int mesh) const {
  return Search([&](const Work& work) {
    const auto found = work.meshes.find(scene.meshes[mesh].get());
    const bool serves = found != work.meshes.end() && found->second->recipe->Serves(scene, mesh);
    return serves ? found->second : nullptr;
  });
}

std::shared_ptr<const EmitterTree> Preparations::FindEmitters(const Scene& scene,
                                                              const Primitive& primitive) const {
  return Search([&](const Work& work) {
    const auto found = work.emitters.find(&primitive);
    const Texture& texture = scene.materials[primitive.material].emission_texture;
    const bool serves =
        found != work.emitters.end() && found->second->texture == BoundTexture(scene, texture);
    return serves ? found->second : nullptr;
  });
}

}  // namespace remora
