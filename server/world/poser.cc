#include "server/world/poser.h"

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// The triangles, and the vertices, that one edit may pose. That is 8 GB. Larger lets indices
// overflow before memory runs out; smaller refuses crowds that would fit.
constexpr uint64_t kMostPosedAtOnce = 1 << 26;

enum PosePass : uint8_t { kVertexPass, kTrianglePass, kFirstLevelPass };

}  // namespace

absl::Status Poser::Pose(std::span<const std::shared_ptr<PosedTree>> poses) {
  if (poses.empty()) return absl::OkStatus();
  std::vector<PoseJob> jobs;
  std::vector<JointMatrix> matrices;
  std::vector<float> weights;
  JobPasses passes;
  uint64_t vertices = 0;
  uint64_t triangles = 0;
  uint32_t nodes = 0;
  for (const std::shared_ptr<PosedTree>& pose : poses) {
    const TriangleTree& rest = *pose->rest;
    const DeviceRig& rig = *rest.rig;
    const auto& [joints, morph_weights] = *pose->deformation;
    pose->tree = trees_.Reserve(rest.size);
    passes.Add(kVertexPass, jobs.size(), 0, rig.vertices);
    passes.Add(kTrianglePass, jobs.size(), 0, rest.size.facets);
    passes.AddLevels(kFirstLevelPass, jobs.size(), rig.level_sizes);
    jobs.push_back({rig.view, rest.first, pose->tree.first, static_cast<uint32_t>(matrices.size()),
                    static_cast<uint32_t>(joints.size()), static_cast<uint32_t>(weights.size()),
                    static_cast<uint32_t>(morph_weights.size()), static_cast<uint32_t>(vertices),
                    nodes});
    for (const glm::mat4x3& m : joints) matrices.push_back({{m[0], m[1], m[2]}, m[3]});
    weights.insert(weights.end(), morph_weights.begin(), morph_weights.end());
    vertices += rig.vertices;
    triangles += rest.size.facets;
    nodes += rest.size.nodes;
    if (std::max(vertices, triangles) > kMostPosedAtOnce) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "no more than ", kMostPosedAtOnce, " triangles or vertices can be posed at once"));
    }
  }

  Holds holds;
  const Trees::Arrays arrays = trees_.Flush();
  const PoseJob* on_device = uploader_.Upload(jobs, holds).data;
  const std::vector<JobItems> items = passes.Upload(uploader_, holds);
  vec3* positions = Scratch(device_, positions_, vertices);
  Aabb* boxes = Scratch(device_, boxes_, nodes);
  Aabb* bounds = Scratch(device_, bounds_, jobs.size());
  device_.Run(PoseVertices{on_device, items[kVertexPass], uploader_.Upload(matrices, holds).data,
                           uploader_.Upload(weights, holds).data, positions});
  device_.Run(PoseTriangles{on_device, items[kTrianglePass], positions, arrays.triangles,
                            arrays.facets, arrays.normals});
  for (const JobItems& level : std::span(items).subspan(kFirstLevelPass)) {
    device_.Run(RefitNodes{on_device, level, arrays.triangles, arrays.nodes, boxes, bounds});
  }
  const std::vector<Aabb> found = bounds_.Download(jobs.size());
  if (absl::Status status = device_.Finish(); !status.ok()) return status;
  for (size_t i = 0; i < poses.size(); ++i) poses[i]->box = found[i];
  return absl::OkStatus();
}

}  // namespace remora
