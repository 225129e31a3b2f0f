#include <algorithm>
#include <unordered_map>

#include <glm/gtc/quaternion.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/preview/messages.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

// Degrees about z, then x, then y: so a thing that stands upright turns all the way round in y.
dvec3 ToAngles(const v1::Quat& q) {
  const glm::dmat3 m = mat3_cast(normalize(glm::dquat(q.w(), q.x(), q.y(), q.z())));
  const double level = std::hypot(m[2].x, m[2].z);
  const dvec3 rad = level > 1e-6
                        ? dvec3(std::atan2(-m[2].y, level), std::atan2(m[2].x, m[2].z),
                                std::atan2(m[0].y, m[1].y))
                        : dvec3(std::atan2(-m[2].y, level), std::atan2(-m[0].z, m[0].x), 0);
  return glm::degrees(rad) + 0.0;  // Adding zero turns -0 into 0.
}

void FromAngles(dvec3 degrees, v1::Quat* message) {
  const dvec3 rad = glm::radians(degrees);
  const glm::dquat q = angleAxis(rad.y, dvec3(0, 1, 0)) * angleAxis(rad.x, dvec3(1, 0, 0)) *
                       angleAxis(rad.z, dvec3(0, 0, 1));
  message->set_x(q.x);
  message->set_y(q.y);
  message->set_z(q.z);
  message->set_w(q.w);
}

void DrawNodeFields(const v1::SceneNode& node, Fields& fields) {
  const std::string name = NameOr(node.name(), "Node", node.id());
  Heading(name.c_str());
  const v1::NodeValues& values = node.values();
  v1::Edit edit;
  const auto changes = [&] {
    edit.mutable_set_node()->mutable_node()->set_id(node.id());
    return edit.mutable_set_node()->mutable_values();
  };
  if (dvec3 v = FromMessage(values.translation_m()); fields.Vector("Position", v, 0.01f, "%.2f")) {
    ToMessage(v, changes()->mutable_translation_m());
  }
  if (dvec3 v = ToAngles(values.rotation()); fields.Vector("Rotation", v, 0.5f, "%.1f°")) {
    FromAngles(v, changes()->mutable_rotation());
  }
  if (dvec3 v = FromMessage(values.scale()); fields.Vector("Scale", v, 0.005f, "%.3f")) {
    ToMessage(v, changes()->mutable_scale());
  }
  if (bool hidden = values.hidden(); fields.Check("Hidden", hidden)) changes()->set_hidden(hidden);
  if (edit.has_set_node()) fields.Submit(edit, absl::StrCat(name, ": ", fields.changed()));

  ImGui::SameLine(6.8f * Em());
  if (RowButton("Copy", 0, 2)) {
    edit.mutable_copy_node()->mutable_node()->set_id(node.id());
    fields.Submit(edit, absl::StrCat("Copy ", name));
  }
  if (RowButton("Remove", 1, 2)) {
    edit.mutable_remove_node()->mutable_node()->set_id(node.id());
    fields.Submit(edit, absl::StrCat("Remove ", name));
  }
}

// The node's material that was clicked in the picture, or else its first. Null if it has none.
const v1::SceneMaterial* MaterialOf(const v1::SceneState& state, const v1::SceneNode& node,
                                    uint32_t clicked) {
  if (!node.has_mesh() || node.mesh() >= static_cast<uint32_t>(state.meshes_size())) return nullptr;
  const v1::SceneMaterial* found = nullptr;
  for (const auto& primitive : state.meshes(static_cast<int>(node.mesh())).primitives()) {
    if (primitive.material() >= static_cast<uint32_t>(state.materials_size())) continue;
    const v1::SceneMaterial& material = state.materials(static_cast<int>(primitive.material()));
    if (found == nullptr || material.id() == clicked) found = &material;
  }
  return found;
}

void DrawMaterialFields(const v1::SceneMaterial& material, Fields& fields) {
  const std::string name = NameOr(material.name(), "number", material.id());
  Heading(absl::StrCat("Material ", name).c_str());
  v1::Edit edit;
  if (vec3 color = FromMessage(material.base_color()); fields.Color("Colour", color)) {
    ToMessage(color, edit.mutable_set_material()->mutable_base_color());
  }
  if (vec3 nits = FromMessage(material.emission_nits()); fields.Radiance("Emission", nits)) {
    ToMessage(nits, edit.mutable_set_material()->mutable_emission_nits());
  }
  if (!edit.has_set_material()) return;
  edit.mutable_set_material()->mutable_material()->set_id(material.id());
  fields.Submit(edit, absl::StrCat(name, ": ", fields.changed()));
}

}  // namespace

void NodesPanel::DrawList(const v1::SceneState& state, Workspace& workspace) {
  TextField("##filter", "Search, or click in the picture", filter_);
  const std::string wanted = absl::AsciiStrToLower(filter_);
  std::unordered_map<uint32_t, int> depths;
  std::vector<const v1::SceneNode*> rows;
  for (const v1::SceneNode& node : state.nodes()) {
    depths[node.id()] = node.parent() == 0 ? 0 : depths[node.parent()] + 1;
    if (absl::StrContains(absl::AsciiStrToLower(node.name()), wanted)) rows.push_back(&node);
  }

  const float row_height = ImGui::GetTextLineHeightWithSpacing();
  ImGui::BeginChild("nodes", {0, 9.5f * row_height});
  ImGui::Spacing();
  if (std::exchange(shown_node_, workspace.node) != workspace.node) {
    const auto row = std::ranges::find(rows, workspace.node, &v1::SceneNode::id);
    ImGui::SetScrollY(static_cast<float>(row - rows.begin() - 4) * row_height);
  }
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(rows.size()));
  while (clipper.Step()) {
    for (int i = clipper.DisplayStart; i < clipper.DisplayEnd; ++i) {
      const v1::SceneNode& node = *rows[i];
      ImGui::PushID(i);
      if (ListRow(NameOr(node.name(), "Node", node.id()), node.id() == workspace.node,
                  !node.visible(), static_cast<float>(std::min(depths[node.id()], 8)) * Em())) {
        shown_node_ = workspace.node = node.id();
      }
      ImGui::PopID();
    }
  }
  ImGui::EndChild();
}

void NodesPanel::Draw(const Situation& now, Workspace& workspace, Fields& fields) {
  const v1::SceneState& state = *now.scene->state;
  DrawList(state, workspace);
  const auto node = std::find_if(state.nodes().begin(), state.nodes().end(),
                                 [&](const auto& one) { return one.id() == workspace.node; });
  if (node == state.nodes().end()) return;
  ImGui::BeginDisabled(!now.can_edit());
  ImGui::PushID(static_cast<int>(node->id()));
  DrawNodeFields(*node, fields);
  if (const v1::SceneMaterial* material = MaterialOf(state, *node, workspace.material)) {
    DrawMaterialFields(*material, fields);
  }
  ImGui::PopID();
  ImGui::EndDisabled();
}

}  // namespace remora::preview
