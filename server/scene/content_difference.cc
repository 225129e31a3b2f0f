#include "server/scene/content_difference.h"

#include <algorithm>
#include <set>

#include "server/scene/messages.h"

namespace remora {

void ContentDiffer::Aim(v1::Target* target, Thing thing) const {
  target->set_id(thing.id);
  // The name is for a new export of the scene, which leaves the ids of added things alone.
  if (thing.id < kFirstAddedId) target->set_name(*to_.NameOf(thing));
}

v1::Edit* ContentDiffer::BeginAdding(Thing thing) {
  v1::Edit* edit = batch_.add_edits();
  const Rights& rights = to_.rights.Of(thing);
  edit->set_transient(!rights.lease.empty());
  if (rights != Rights() || from_.rights.Of(thing) != Rights()) added_.push_back(thing.key());
  return edit;
}

template <typename T>
std::vector<ContentDiffer::Change> ContentDiffer::Changes(ThingKind kind, const SharedMap<T>& from,
                                                          const SharedMap<T>& to) {
  const Shelf& before = from_.ShelfOf(kind);
  const Shelf& after = to_.ShelfOf(kind);
  std::set<uint32_t> ids;
  const auto note = [&](uint64_t index, const auto* /*before*/, const auto* /*after*/) {
    for (const Shelf* shelf : {&before, &after}) {
      if (index < shelf->ids.size() && shelf->ids[index] != 0) ids.insert(shelf->ids[index]);
    }
  };
  ForEachDifference(from, to, note);
  ForEachDifference(before.ids, after.ids, note);
  const auto find = [](const Shelf& shelf, uint32_t id) {
    return shelf.catalog.SerialOf(id) != nullptr ? &shelf.catalog.ById(id) : nullptr;
  };
  std::vector<Change> changes;
  for (const uint32_t id : ids) {
    if (const Content* content = find(after, id)) {
      changes.push_back({find(before, id), content});
    } else {
      removed_.push_back({kind, id});
    }
  }
  return changes;
}

void ContentDiffer::AddAndSet() {
  const Scene& from = from_.scene;
  const Scene& to = to_.scene;
  for (const Change& c : Changes(ThingKind::kTexture, from.images, to.images)) PutTexture(c);
  for (const Change& c : Changes(ThingKind::kMaterial, from.materials, to.materials))
    PutMaterial(c);
  for (const Change& c : Changes(ThingKind::kMesh, from.meshes, to.meshes)) PutMesh(c);
}

void ContentDiffer::PutTexture(const Change& change) {
  const Content& texture = *change.after;
  const std::string image = texture.assets.empty() ? "" : texture.assets[0]->id;
  if (change.before == nullptr) {
    v1::AddTexture* edit = BeginAdding({ThingKind::kTexture, texture.id})->mutable_add_texture();
    edit->set_id(texture.id);
    edit->set_name(texture.name);
    edit->set_image(image);
  } else {
    v1::SetTexture* edit = batch_.add_edits()->mutable_set_texture();
    Aim(edit->mutable_texture(), {ThingKind::kTexture, texture.id});
    edit->set_image(image);
  }
}

void ContentDiffer::PutMaterial(const Change& change) {
  const Thing thing{ThingKind::kMaterial, change.after->id};
  Material before;
  v1::SetMaterial* values = nullptr;
  if (change.before == nullptr) {
    v1::AddMaterial* edit = BeginAdding(thing)->mutable_add_material();
    edit->set_id(thing.id);
    edit->set_name(change.after->name);
    values = edit->mutable_values();
  } else {
    before = from_.scene.materials[change.before->index];
    values = batch_.add_edits()->mutable_set_material();
    Aim(values->mutable_material(), thing);
  }
  Fill(values, to_.scene.materials[change.after->index], before,
       [&](v1::Target* target, int image) {
         Aim(target, {ThingKind::kTexture, to_.textures.ids[image]});
       });
}

void ContentDiffer::PutMesh(const Change& change) {
  const Content& mesh = *change.after;
  google::protobuf::RepeatedPtrField<v1::MeshPart>* parts = nullptr;
  if (change.before == nullptr) {
    v1::AddMesh* edit = BeginAdding({ThingKind::kMesh, mesh.id})->mutable_add_mesh();
    edit->set_id(mesh.id);
    edit->set_name(mesh.name);
    parts = edit->mutable_parts();
  } else {
    v1::SetMesh* edit = batch_.add_edits()->mutable_set_mesh();
    Aim(edit->mutable_mesh(), {ThingKind::kMesh, mesh.id});
    parts = edit->mutable_parts();
  }
  for (size_t i = 0; i < mesh.assets.size(); ++i) {
    const int material = to_.scene.meshes[mesh.index]->primitives[i].material;
    v1::MeshPart* part = parts->Add();
    part->set_geometry(mesh.assets[i]->id);
    Aim(part->mutable_material(), {ThingKind::kMaterial, to_.materials.ids[material]});
  }
}

void ContentDiffer::Remove() {
  std::ranges::reverse(removed_);
  for (const Thing thing : removed_) {
    v1::Edit* edit = batch_.add_edits();
    (thing.kind == ThingKind::kMesh       ? edit->mutable_remove_mesh()
     : thing.kind == ThingKind::kMaterial ? edit->mutable_remove_material()
                                          : edit->mutable_remove_texture())
        ->mutable_target()
        ->set_id(thing.id);
  }
}

void ContentDiffer::SetRights() {
  std::ranges::sort(added_);
  for (const uint64_t key : added_) {
    SetRightsOf(Thing::OfKey(key), {}, to_.rights.Of(Thing::OfKey(key)));
  }
  ForEachDifference(from_.rights.all(), to_.rights.all(),
                    [&](uint64_t key, const Rights* /*before*/, const Rights* /*after*/) {
                      const Thing thing = Thing::OfKey(key);
                      if (to_.NameOf(thing) == nullptr || std::ranges::binary_search(added_, key)) {
                        return;
                      }
                      SetRightsOf(thing, from_.rights.Of(thing), to_.rights.Of(thing));
                    });
}

// Naming an owner takes its grant away, and a grant to the owner disowns it, so owners come first.
void ContentDiffer::SetRightsOf(Thing thing, const Rights& before, const Rights& after) {
  const auto set = [&](const std::string& player, Right right) {
    v1::SetAccess* edit = batch_.add_edits()->mutable_set_access();
    edit->set_kind(static_cast<v1::ThingKind>(thing.kind));
    Aim(edit->mutable_target(), thing);
    edit->set_player(player);
    edit->set_access(static_cast<v1::SetAccess::Access>(right));
  };
  if (after.owner != before.owner) {
    after.owner.empty() ? set(before.owner, Right::kNone) : set(after.owner, Right::kOwn);
  }
  for (const auto& [player, right] : before.grants) {
    if (!after.grants.contains(player) && player != after.owner) set(player, Right::kNone);
  }
  for (const auto& [player, right] : after.grants) {
    if (!before.grants.contains(player) || before.grants.at(player) != right) set(player, right);
  }
}

}  // namespace remora
