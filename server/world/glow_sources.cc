#include "server/world/glow_sources.h"

namespace remora {

GlowSources::GlowSources(Device& device, Trees& trees, const DeviceMeshes& meshes,
                         const Preparations& preparations)
    : device_(device),
      trees_(trees),
      meshes_(meshes),
      preparations_(preparations),
      uploader_(device),
      emitters_(device),
      nodes_(device) {}

void GlowSources::Update(const Scene& scene, const ContentChange& content) {
  for (const int mesh : content.rebuilt) {
    unposed_.erase(mesh);
    if (mesh < std::ssize(scene.meshes)) Refresh(scene, mesh);
  }
  for (const int mesh : content.other_emitters) Refresh(scene, mesh);
}

// One that has ceased to emit is kept, for a lamp that is switched on again.
void GlowSources::Refresh(const Scene& scene, int mesh) {
  const std::vector<Primitive>& primitives = scene.meshes[mesh]->primitives;
  for (uint32_t i = 0; i < primitives.size(); ++i) {
    const Material& material = scene.materials[primitives[i].material];
    if (!Emits(material)) continue;
    std::shared_ptr<const Unposed>& rest = unposed_[mesh][i];
    if (rest != nullptr && rest->texture == BoundTexture(scene, material.emission_texture))
      continue;
    const std::shared_ptr<const EmitterTree> tree =
        preparations_.FindEmitters(scene, primitives[i]);
    rest = tree != nullptr ? Add(*tree) : nullptr;
  }
}

std::shared_ptr<const GlowSource> GlowSources::Of(const Scene& scene, const Instance& instance,
                                                  uint32_t primitive, uint32_t first_facet) {
  const ShownMesh shown = meshes_.state().ShownBy(instance);
  const Primitive& part = scene.meshes[instance.mesh]->primitives[primitive];
  std::shared_ptr<const Unposed>& rest = unposed_[instance.mesh][primitive];
  if (rest == nullptr) {
    const BoundTexture texture(scene, scene.materials[part.material].emission_texture);
    rest = Add(EmitterTree(part, texture, shown.shape.middle));
  }
  if (shown.pose == nullptr || rest->level_sizes.empty()) return {rest, &rest->source};
  return Pose(*rest, *shown.pose, first_facet);
}

std::shared_ptr<const GlowSources::Unposed> GlowSources::Add(const EmitterTree& tree) {
  auto rest = std::make_shared<Unposed>(Unposed{tree.texture});
  GlowSource& source = rest->source;
  source.first_emitter = emitters_.Add(tree.emitters, source.holds);
  source.first_node = nodes_.Add(tree.nodes, source.holds);
  source.summary = tree.summary;
  rest->emitters = tree.emitters.size();
  rest->nodes = tree.nodes.size();
  rest->brightness = uploader_.Upload(tree.brightness, source.holds).data;
  rest->node_order = uploader_.Upload(tree.levels.nodes, source.holds).data;
  rest->level_sizes = tree.levels.sizes;
  return rest;
}

std::shared_ptr<const GlowSource> GlowSources::Pose(const Unposed& rest, const PosedTree& pose,
                                                    uint32_t first_facet) {
  const auto [found, is_new] = posing_.known.try_emplace({&pose, first_facet}, posing_.jobs.size());
  if (!is_new) return posing_.sources[found->second];
  GlowSource& source = *posing_.sources.emplace_back(std::make_shared<GlowSource>());
  source.first_emitter = emitters_.Take(rest.emitters, source.holds);
  source.first_node = nodes_.Take(rest.nodes, source.holds);
  posing_.passes.AddLevels(0, posing_.jobs.size(), rest.level_sizes);
  posing_.jobs.push_back({pose.rest->rig->view.triangles + first_facet, rest.brightness,
                          rest.node_order, pose.tree.first.triangles, rest.source.first_emitter,
                          rest.source.first_node, source.first_emitter, source.first_node,
                          posing_.boxes});
  posing_.boxes += rest.nodes;
  return posing_.sources.back();
}

void GlowSources::Commit() {
  Emitter* emitters = emitters_.Flush();
  LightNode* nodes = nodes_.Flush();
  if (posing_.jobs.empty()) return;
  const Posing posing = std::exchange(posing_, {});
  Holds holds;
  const EmitterJob* jobs = uploader_.Upload(posing.jobs, holds).data;
  const Triangle* triangles = trees_.Flush().triangles;
  Aabb* boxes = Scratch(device_, boxes_, posing.boxes);
  EmitterBounds* bounds = Scratch(device_, bounds_, posing.jobs.size());
  for (const JobItems& level : posing.passes.Upload(uploader_, holds)) {
    device_.Run(RefitEmitters{jobs, level, triangles, emitters, nodes, boxes, bounds});
  }
  const std::vector<EmitterBounds> found = bounds_.Download(posing.jobs.size());
  for (size_t i = 0; i < found.size(); ++i) {
    // Their normals are taken to point all ways. That only weighs a stretched instance less well.
    posing.sources[i]->summary = {found[i].box, found[i].power, glm::dmat3(1.0 / 3)};
  }
}

void GlowSources::Fill(Emitters& view, Holds& holds) const {
  view.emitters = emitters_.Hold(holds);
  view.emitter_nodes = nodes_.Hold(holds);
}

}  // namespace remora
