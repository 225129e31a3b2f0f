#include "server/scene/edit_targets.h"

#include "absl/strings/str_cat.h"
#include "server/scene/text.h"

namespace remora {
namespace {

class TargetWalker {
 public:
  explicit TargetWalker(TargetVisitor visit) : visit_(visit) {}

  void Walk(v1::Edit& edit) const {
    switch (edit.change_case()) {
      case v1::Edit::kAddLight:
        return AddLight(*edit.mutable_add_light());
      case v1::Edit::kSetLight:
        return Subject(ThingKind::kLight, edit.mutable_set_light()->mutable_light());
      case v1::Edit::kRemoveLight:
        return Subject(ThingKind::kLight, edit.mutable_remove_light()->mutable_light());
      case v1::Edit::kAddNode:
        return AddNode(*edit.mutable_add_node());
      case v1::Edit::kSetNode:
        return ChangeNode(*edit.mutable_set_node());
      case v1::Edit::kCopyNode:
        return ChangeNode(*edit.mutable_copy_node());
      case v1::Edit::kRemoveNode:
        return Subject(ThingKind::kNode, edit.mutable_remove_node()->mutable_node());
      case v1::Edit::kAddMaterial:
        Textures(*edit.mutable_add_material()->mutable_values());
        return Added(ThingKind::kMaterial, *edit.mutable_add_material());
      case v1::Edit::kSetMaterial:
        Subject(ThingKind::kMaterial, edit.mutable_set_material()->mutable_material());
        return Textures(*edit.mutable_set_material());
      case v1::Edit::kRemoveMaterial:
        return Subject(ThingKind::kMaterial, edit.mutable_remove_material()->mutable_target());
      case v1::Edit::kAddTexture:
        return Added(ThingKind::kTexture, *edit.mutable_add_texture());
      case v1::Edit::kSetTexture:
        return Subject(ThingKind::kTexture, edit.mutable_set_texture()->mutable_texture());
      case v1::Edit::kRemoveTexture:
        return Subject(ThingKind::kTexture, edit.mutable_remove_texture()->mutable_target());
      case v1::Edit::kAddMesh:
        Materials(*edit.mutable_add_mesh());
        return Added(ThingKind::kMesh, *edit.mutable_add_mesh());
      case v1::Edit::kSetMesh:
        Subject(ThingKind::kMesh, edit.mutable_set_mesh()->mutable_mesh());
        return Materials(*edit.mutable_set_mesh());
      case v1::Edit::kRemoveMesh:
        return Subject(ThingKind::kMesh, edit.mutable_remove_mesh()->mutable_target());
      case v1::Edit::kAddModel:
        return ParentAndMesh(*edit.mutable_add_model());
      case v1::Edit::kSetAccess:
        if (!v1::ThingKind_IsValid(edit.set_access().kind())) return;
        return Subject(static_cast<ThingKind>(edit.set_access().kind()),
                       edit.mutable_set_access()->mutable_target());
      case v1::Edit::kSetSky:
      case v1::Edit::kSetTransforms:
      case v1::Edit::kSetPose:
      case v1::Edit::kReset:
      case v1::Edit::kSaveCamera:
      case v1::Edit::kRemoveCamera:
      case v1::Edit::CHANGE_NOT_SET:
        return;
    }
  }

 private:
  void Subject(ThingKind kind, v1::Target* target) const {
    visit_(kind, TargetRole::kSubject, *target);
  }

  // An empty target stands for none.
  void Used(ThingKind kind, v1::Target* target) const {
    if (target->id() != 0 || !target->name().empty()) visit_(kind, TargetRole::kUsed, *target);
  }

  [[nodiscard]] uint32_t UsedNode(uint32_t id) const {
    v1::Target target;
    target.set_id(id);
    Used(ThingKind::kNode, &target);
    return target.id();
  }

  template <typename Add>
  void Added(ThingKind kind, Add& add) const {
    v1::Target target;
    target.set_id(add.id());
    target.set_name(add.name());
    visit_(kind, TargetRole::kAdded, target);
    add.set_id(target.id());
  }

  template <typename NodeEdit>
  void MeshOf(NodeEdit& edit) const {
    if (edit.values().has_mesh()) Used(ThingKind::kMesh, edit.mutable_values()->mutable_mesh());
  }

  template <typename NodeEdit>
  void ChangeNode(NodeEdit& edit) const {
    Subject(ThingKind::kNode, edit.mutable_node());
    MeshOf(edit);
  }

  template <typename Add>
  void ParentAndMesh(Add& add) const {
    if (add.has_parent()) Used(ThingKind::kNode, add.mutable_parent());
    MeshOf(add);
  }

  void AddNode(v1::AddNode& add) const {
    if (add.has_like()) visit_(ThingKind::kNode, TargetRole::kTemplate, *add.mutable_like());
    ParentAndMesh(add);
    if (add.has_skin()) {
      v1::NodeSkin& skin = *add.mutable_skin();
      skin.set_root(UsedNode(skin.root()));
      for (uint32_t& joint : *skin.mutable_joints()) joint = UsedNode(joint);
    }
    Added(ThingKind::kNode, add);
  }

  void AddLight(v1::AddLight& add) const {
    if (add.has_node()) Used(ThingKind::kNode, add.mutable_node());
    Added(ThingKind::kLight, add);
  }

  void Textures(v1::SetMaterial& values) const {
    const auto visit = [&](v1::TextureUse* use) {
      if (use->has_texture()) Used(ThingKind::kTexture, use->mutable_texture());
    };
    if (values.has_base_color_texture()) visit(values.mutable_base_color_texture());
    if (values.has_normal_texture()) visit(values.mutable_normal_texture());
    if (values.has_emission_texture()) visit(values.mutable_emission_texture());
    if (values.has_metallic_roughness_texture()) visit(values.mutable_metallic_roughness_texture());
  }

  template <typename MeshEdit>
  void Materials(MeshEdit& edit) const {
    for (v1::MeshPart& part : *edit.mutable_parts()) {
      if (part.has_material()) Used(ThingKind::kMaterial, part.mutable_material());
    }
  }

  TargetVisitor visit_;
};

}  // namespace

void ForEachTarget(v1::Edit& edit, TargetVisitor visit) { TargetWalker(visit).Walk(edit); }

std::vector<std::string> AssetsOf(const v1::Edit& edit) {
  std::vector<std::string> ids = {edit.add_texture().image(), edit.set_texture().image(),
                                  edit.add_node().placements(), edit.set_sky().panorama_asset(),
                                  edit.add_model().model()};
  for (const auto* parts : {&edit.add_mesh().parts(), &edit.set_mesh().parts()}) {
    for (const v1::MeshPart& part : *parts) ids.push_back(part.geometry());
  }
  std::erase(ids, "");
  return ids;
}

std::string DescribeTarget(ThingKind kind, const v1::Target& target) {
  return target.name().empty() ? absl::StrCat(KindName(kind), " ", target.id())
                               : absl::StrCat(KindName(kind), " ", Quoted(target.name()));
}

std::string DescribeEdit(v1::Edit edit) {
  const auto* change = v1::Edit::descriptor()->FindFieldByNumber(edit.change_case());
  std::string text = change != nullptr ? std::string(change->name()) : "an empty edit";
  ForEachTarget(edit, [&](ThingKind kind, TargetRole role, const v1::Target& target) {
    if (role == TargetRole::kSubject || role == TargetRole::kAdded) {
      absl::StrAppend(&text, " of ", DescribeTarget(kind, target));
    }
  });
  return text;
}

}  // namespace remora
