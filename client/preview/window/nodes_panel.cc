#include <algorithm>
#include <unordered_map>

#include <glm/gtc/quaternion.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

// Degrees about z, then x, then y: so a thing that stands upright turns all the way round in y.
dvec3 ToAngles(const RemoraQuaternion& q) {
  const glm::dmat3 m = mat3_cast(normalize(glm::dquat(q.w, q.x, q.y, q.z)));
  const double level = std::hypot(m[2].x, m[2].z);
  const dvec3 rad = level > 1e-6
                        ? dvec3(std::atan2(-m[2].y, level), std::atan2(m[2].x, m[2].z),
                                std::atan2(m[0].y, m[1].y))
                        : dvec3(std::atan2(-m[2].y, level), std::atan2(-m[0].z, m[0].x), 0);
  return glm::degrees(rad) + 0.0;  // Adding zero turns -0 into 0.
}

RemoraQuaternion FromAngles(dvec3 degrees) {
  const dvec3 rad = glm::radians(degrees);
  const glm::dquat q = angleAxis(rad.y, dvec3(0, 1, 0)) * angleAxis(rad.x, dvec3(1, 0, 0)) *
                       angleAxis(rad.z, dvec3(0, 0, 1));
  return {q.x, q.y, q.z, q.w};
}

void DrawNodeFields(const RemoraSceneNode& node, Fields& fields) {
  const std::string name = NameOf(node);
  Heading(name.c_str());
  RemoraEdit edit{.kind = kRemoraSetNode, .id = node.id, .node = node.values};
  RemoraNodeValues& values = edit.node;
  if (fields.Vector("Position", values.translation_m, kDragStepM, "%.2f")) {
    edit.fields |= kRemoraFieldTranslation;
  }
  if (RemoraDouble3 degrees = ToPublic(ToAngles(values.rotation));
      fields.Vector("Rotation", degrees, kDragStepDegrees, "%.1f°")) {
    values.rotation = FromAngles(ToGlm(degrees));
    edit.fields |= kRemoraFieldRotation;
  }
  if (fields.Vector("Scale", values.scale, kDragStepScale, "%.3f")) {
    edit.fields |= kRemoraFieldScale;
  }
  if (fields.Check("Hidden", values.hidden)) edit.fields |= kRemoraFieldHidden;
  ImGui::SameLine(kLabelWidthEm * Em());
  if (fields.Check("No shadow", values.no_shadow)) edit.fields |= kRemoraFieldNoShadow;
  Tip("Light passes through it and through all that is below it");
  if (edit.fields != 0) fields.Submit(edit, absl::StrCat(name, ": ", fields.changed()));

  if (RowButton("Copy", 0, 2)) {
    fields.Submit({.kind = kRemoraCopyNode, .id = node.id}, absl::StrCat("Copy ", name));
  }
  if (RowButton("Remove", 1, 2)) {
    fields.Submit({.kind = kRemoraRemoveNode, .id = node.id}, absl::StrCat("Remove ", name));
  }
}

// The node's material that was clicked in the picture, or else its first. Null if it has none.
const RemoraSceneMaterial* MaterialOf(const RemoraScene& description, const RemoraSceneNode& node,
                                      uint32_t clicked) {
  if (node.mesh == REMORA_NO_INDEX) return nullptr;
  const RemoraMesh& mesh = description.content->meshes[node.mesh];
  const RemoraSceneMaterial* found = nullptr;
  for (const RemoraPrimitive& primitive : std::span(mesh.primitives, mesh.primitive_count)) {
    const RemoraSceneMaterial& material = description.materials[primitive.material];
    if (found == nullptr || material.id == clicked) found = &material;
  }
  return found;
}

void DrawMaterialFields(const RemoraSceneMaterial& material, Fields& fields) {
  const std::string name = NameOr(material.name, "number", material.id);
  Heading(absl::StrCat("Material ", name).c_str());
  RemoraEdit edit{.kind = kRemoraSetMaterial, .id = material.id, .material = material.values};
  if (fields.Color("Colour", edit.material.base_color)) edit.fields |= kRemoraFieldBaseColor;
  if (fields.Slider("Metallic", edit.material.metallic, 0, 1, "%.2f")) {
    edit.fields |= kRemoraFieldMetallic;
  }
  if (fields.Slider("Roughness", edit.material.roughness, 0, 1, "%.2f")) {
    edit.fields |= kRemoraFieldRoughness;
  }
  if (fields.Radiance("Emission", edit.material.emission_nits)) edit.fields |= kRemoraFieldEmission;
  if (edit.fields != 0) fields.Submit(edit, absl::StrCat(name, ": ", fields.changed()));
}

}  // namespace

void NodesPanel::DrawList(const RemoraScene& description, Workspace& workspace) {
  TextField("##filter", "Search, or click in the picture", filter_);
  const std::string wanted = absl::AsciiStrToLower(filter_);
  std::unordered_map<uint32_t, int> depths;
  std::vector<const RemoraSceneNode*> rows;
  for (const RemoraSceneNode& node : NodesOf(description)) {
    depths[node.id] = node.parent == 0 ? 0 : depths[node.parent] + 1;
    if (absl::StrContains(absl::AsciiStrToLower(node.name), wanted)) rows.push_back(&node);
  }

  const float row_height = ImGui::GetTextLineHeightWithSpacing();
  ImGui::BeginChild("nodes", {0, 9.5f * row_height});
  ImGui::Spacing();
  if (std::exchange(shown_node_, workspace.node) != workspace.node) {
    const auto row = std::ranges::find(rows, workspace.node, &RemoraSceneNode::id);
    ImGui::SetScrollY(static_cast<float>(row - rows.begin() - 4) * row_height);
  }
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(rows.size()));
  while (clipper.Step()) {
    for (int i = clipper.DisplayStart; i < clipper.DisplayEnd; ++i) {
      const RemoraSceneNode& node = *rows[i];
      ImGui::PushID(i);
      if (ListRow(NameOf(node), node.id == workspace.node, node.visible == 0,
                  static_cast<float>(std::min(depths[node.id], 8)) * Em())) {
        shown_node_ = workspace.node = node.id;
      }
      ImGui::PopID();
    }
  }
  ImGui::EndChild();
}

void NodesPanel::Draw(const ViewerState& now, Workspace& workspace, Fields& fields) {
  const RemoraScene& description = *now.scene->description;
  DrawList(description, workspace);
  const RemoraSceneNode* node = FindById(NodesOf(description), workspace.node);
  if (node == nullptr) return;
  ImGui::BeginDisabled(!now.can_edit());
  ImGui::PushID(static_cast<int>(node->id));
  DrawNodeFields(*node, fields);
  DrawToolButtons(workspace);
  if (const RemoraSceneMaterial* material = MaterialOf(description, *node, workspace.material)) {
    DrawMaterialFields(*material, fields);
  }
  ImGui::PopID();
  ImGui::EndDisabled();
}

}  // namespace remora::preview
