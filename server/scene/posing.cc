#include "server/scene/posing.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/scene/transform.h"

namespace remora {
namespace {

// A joint's matrix that is this near the file's, as a share of its size, is the file's with other
// rounding. Smaller, a mesh at rest would count as posed; larger would hide a small move.
constexpr float kRestTolerance = 1e-5f;

// The transforms from below a root down to other nodes.
class Chains {
 public:
  Chains(uint32_t root, NodeFinder find) : find_(find), known_{{root, glm::dmat4(1)}} {}

  // Empty for a node that is not below the root. It recurses no deeper than SceneLimits::nesting.
  std::optional<glm::dmat4> To(uint32_t id) {
    if (const auto known = known_.find(id); known != known_.end()) return known->second;
    const Node* node = id == 0 ? nullptr : find_(id);
    std::optional<glm::dmat4> chain = node == nullptr ? std::nullopt : To(node->parent);
    if (chain) *chain *= ToMatrix(node->transform);
    return known_[id] = chain;
  }

 private:
  NodeFinder find_;
  absl::flat_hash_map<uint32_t, std::optional<glm::dmat4>> known_;
};

std::vector<glm::mat4x3> JointsOf(const Skin& skin, const Deformation& rest, NodeFinder find) {
  Chains chains(skin.root, find);
  std::vector<glm::mat4x3> joints = rest.joints;
  joints.resize(skin.joints.size(), glm::mat4x3(1));
  for (size_t i = 0; i < joints.size(); ++i) {
    const auto chain = skin.joints[i] == 0 ? std::nullopt : chains.To(skin.joints[i]);
    if (chain) joints[i] = skin.root_to_node * *chain * glm::dmat4(skin.inverse_binds[i]);
  }
  return joints;
}

bool IsNearRest(const glm::mat4x3& joint, const glm::mat4x3& rest) {
  float size = 0;
  for (int column = 0; column < 4; ++column) size = std::max(size, glm::length(rest[column]));
  for (int column = 0; column < 4; ++column) {
    if (!(glm::distance(joint[column], rest[column]) <= kRestTolerance * size)) return false;
  }
  return true;
}

uint32_t LowestCommonAncestor(const Node& node, NodeFinder find) {
  std::vector<uint32_t> line;
  absl::flat_hash_map<uint32_t, size_t> joins_line_at;
  for (uint32_t id = node.id;; id = find(id)->parent) {
    joins_line_at[id] = line.size();
    line.push_back(id);
    if (id == 0) break;
  }
  size_t highest = 0;
  for (uint32_t id : node.skin->joints) {
    if (find(id) == nullptr) continue;
    // Whatever an earlier joint passed on its way up has had its say.
    while (joins_line_at.try_emplace(id, 0).second) id = find(id)->parent;
    highest = std::max(highest, joins_line_at[id]);
  }
  return line[highest];
}

}  // namespace

std::shared_ptr<const Deformation> DeformationOf(const Node& node, const Mesh& mesh,
                                                 NodeFinder find) {
  if (node.skin == nullptr && node.deformation == nullptr) return nullptr;
  if (std::ranges::none_of(mesh.primitives, [](const Primitive& p) { return p.rig != nullptr; })) {
    return nullptr;
  }
  Deformation pose = node.deformation != nullptr ? *node.deformation : Deformation();
  if (pose.morph_weights.empty()) pose.morph_weights = mesh.rest.morph_weights;
  if (pose.joints.empty()) {
    pose.joints = node.skin != nullptr ? JointsOf(*node.skin, mesh.rest, find) : mesh.rest.joints;
  }
  if (pose.morph_weights == mesh.rest.morph_weights &&
      std::ranges::equal(pose.joints, mesh.rest.joints, IsNearRest)) {
    return nullptr;
  }
  return std::make_shared<Deformation>(std::move(pose));
}

void RootSkins(Scene& scene) {
  const SharedVector<Node> nodes = scene.nodes;
  if (std::ranges::none_of(nodes, [](const Node& node) { return node.skin != nullptr; })) return;
  absl::flat_hash_map<uint32_t, const Node*> by_id;
  for (const Node& node : nodes) by_id[node.id] = &node;
  const auto find = [&](uint32_t id) { return by_id.contains(id) ? by_id.at(id) : nullptr; };
  for (Node& node : scene.nodes) {
    if (node.skin == nullptr) continue;
    auto skin = std::make_shared<Skin>(*node.skin);
    skin->root = LowestCommonAncestor(node, find);
    const glm::dmat4 to_root = Chains(skin->root, find).To(node.id).value_or(glm::dmat4(1));
    skin->root_to_node = glm::dmat4x3(glm::inverse(to_root));
    node.skin = glm::determinant(to_root) != 0 ? std::move(skin) : nullptr;
  }
}

}  // namespace remora
