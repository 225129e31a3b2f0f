#include "server/scene/originals.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"
#include "server/scene/edit_targets.h"
#include "server/scene/fingerprint.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/messages.h"
#include "server/scene/text.h"

namespace remora {
namespace {

// All but its textures, which are things of their own.
void FillValues(v1::SetMaterial* out, const Material& material) {
  Fill(out->mutable_base_color(), material.base_color);
  Fill(out->mutable_emission_nits(), material.emission_nits);
  out->set_alpha(material.base_color.a);
  out->set_alpha_mode(static_cast<v1::SetMaterial::AlphaMode>(material.alpha_mode));
  out->set_alpha_cutoff(material.alpha_cutoff);
  out->set_transmission(material.transmission);
  out->set_double_sided(material.double_sided);
  out->set_normal_scale(material.normal_scale);
  out->set_metallic(material.metallic);
  out->set_roughness(material.roughness);
}

// The id of the first material that reads an image for more than its gloss, or 0.
uint32_t FirstReaderOf(const IndexedScene& scene, int image) {
  for (const uint32_t user : scene.textures.users.Of(image)) {
    const Material& m = scene.scene.materials[scene.materials.catalog.ById(user).index];
    for (const Texture& texture : {m.base_color_texture, m.normal_texture, m.emission_texture}) {
      if (texture.image == image) return user;
    }
  }
  return 0;
}

// A light on a node keeps its place when that moves.
void FillValues(v1::SetLight* out, const Light& light) {
  Fill(out->mutable_values(), light);
  if (light.node == 0) return;
  out->mutable_values()->clear_position_m();
  out->mutable_values()->clear_direction();
  out->mutable_values()->clear_up();
  Fill(out->mutable_on_node(), light);
}

std::string DigestOf(const Mesh& mesh) {
  std::string parts;
  for (const Primitive& primitive : mesh.primitives) parts += ContentId(primitive);
  return AssetIdOf(parts);
}

// The same bytes for things that look the same in two exports.
std::string Likeness(v1::Original original) {
  original.clear_kind();
  original.clear_id();
  original.clear_name();
  original.clear_namesakes();
  original.clear_rank();
  original.clear_neighbours();
  if (original.has_material()) {  // Edits that earlier releases saved say nothing of gloss.
    original.mutable_material()->clear_metallic();
    original.mutable_material()->clear_roughness();
  }
  return original.SerializeAsString();
}

template <typename T>
std::vector<uint32_t> IdsNamed(const Catalog<T>& catalog, const std::string& name) {
  std::vector<uint32_t> ids;
  for (const uint64_t serial : catalog.Named(name)) ids.push_back(catalog[serial].id);
  if (name.empty()) {
    for (const T& item : catalog.items()) {
      if (item.name.empty()) ids.push_back(item.id);
    }
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace

v1::Original ValuesOf(const IndexedScene& scene, Thing thing) {
  v1::Original original;
  Thing parent;
  if (thing.kind == ThingKind::kNode) {
    Fill(original.mutable_node(), scene.nodes.ById(thing.id));
    parent.id = scene.nodes.ById(thing.id).parent;
  } else if (thing.kind == ThingKind::kLight) {
    FillValues(original.mutable_light(), scene.lights.ById(thing.id));
    parent.id = scene.lights.ById(thing.id).node;
  } else if (const uint32_t index = scene.ShelfOf(thing.kind).catalog.ById(thing.id).index;
             thing.kind == ThingKind::kMaterial) {
    FillValues(original.mutable_material(), scene.scene.materials[index]);
  } else if (thing.kind == ThingKind::kMesh) {
    original.set_digest(DigestOf(*scene.scene.meshes[index]));
  } else {
    original.set_digest(ContentId(*scene.scene.images[index]));
    parent = {ThingKind::kMaterial, FirstReaderOf(scene, static_cast<int>(index))};
  }
  if (parent.id != 0) original.set_parent(*scene.NameOf(parent));
  return original;
}

// A digest reads all of a mesh or an image, which is too much for every save.
const v1::Original& Originals::DescribeContent(Thing thing) {
  const auto [entry, is_new] = described_.try_emplace(thing.key());
  if (is_new) entry->second = ValuesOf(loaded(), thing);
  return entry->second;
}

v1::Original Originals::Describe(Thing thing) {
  if (thing.kind == ThingKind::kMesh || thing.kind == ThingKind::kTexture) {
    return DescribeContent(thing);
  }
  v1::Original original = ValuesOf(loaded(), thing);
  if (const int mesh = original.has_node() ? loaded().nodes.ById(thing.id).mesh : -1; mesh >= 0) {
    original.set_mesh_digest(
        DescribeContent({ThingKind::kMesh, loaded().meshes.ids[mesh]}).digest());
  }
  return original;
}

std::string Originals::NeighboursOf(ThingKind kind, const std::vector<uint32_t>& ids, size_t rank) {
  if (ids.size() == 1) return "";
  const std::string parent = Describe({kind, ids[rank]}).parent();
  std::string both;
  for (const size_t next : {rank - 1, rank + 1}) {
    if (next >= ids.size()) continue;
    const v1::Original neighbour = Describe({kind, ids[next]});
    if (neighbour.parent() == parent) both += Likeness(neighbour);
  }
  return AssetIdOf(both);
}

Originals::Namesakes& Originals::NamesakesOf(ThingKind kind, const std::string& name) {
  const auto [entry, is_new] = namesakes_.try_emplace({kind, name});
  if (is_new) {
    entry->second.ids = kind == ThingKind::kNode ? IdsNamed(loaded().nodes, name)
                        : kind == ThingKind::kLight
                            ? IdsNamed(loaded().lights, name)
                            : IdsNamed(loaded().ShelfOf(kind).catalog, name);
  }
  return entry->second;
}

const std::vector<uint32_t>& Originals::WithValuesOf(const v1::Original& original,
                                                     Namesakes& namesakes) {
  if (namesakes.by_values.empty()) {
    for (const uint32_t id : namesakes.ids) {
      const Thing thing{static_cast<ThingKind>(original.kind()), id};
      namesakes.by_values[Likeness(Describe(thing))].push_back(id);
    }
  }
  return namesakes.by_values[Likeness(original)];
}

v1::EditRecord Originals::Record(google::protobuf::RepeatedPtrField<v1::Edit> edits) {
  v1::EditRecord record;
  record.set_scene_fingerprint(unedited_.fingerprint());
  absl::flat_hash_set<uint64_t> listed;
  const auto list = [&](ThingKind kind, TargetRole /*role*/, const v1::Target& target) {
    const Thing thing{kind, target.id()};
    const std::string* name = loaded().NameOf(thing);
    if (name == nullptr || !listed.insert(thing.key()).second) return;
    v1::Original& original = *record.add_originals() = Describe(thing);
    const std::vector<uint32_t>& ids = NamesakesOf(kind, *name).ids;
    original.set_kind(static_cast<v1::ThingKind>(kind));
    original.set_id(thing.id);
    original.set_name(*name);
    original.set_namesakes(ids.size());
    original.set_rank(std::ranges::lower_bound(ids, thing.id) - ids.begin());
    original.set_neighbours(NeighboursOf(kind, ids, original.rank()));
  };
  for (v1::Edit& edit : edits) {
    ForEachTarget(edit, list);
    if (edit.has_set_sky()) {
      Fill(record.mutable_original_sky_nits(), loaded().scene.sky.radiance_nits);
    }
  }
  *record.mutable_edits() = std::move(edits);
  return record;
}

absl::StatusOr<uint32_t> Originals::Find(const v1::Original& original) {
  const auto kind = static_cast<ThingKind>(original.kind());
  const bool is_named = !original.name().empty();
  Namesakes& namesakes = NamesakesOf(kind, original.name());
  const std::vector<uint32_t>& ids = namesakes.ids;
  if (is_named && ids.size() == 1 && original.namesakes() <= 1) return ids[0];

  if (original.values_case() == v1::Original::VALUES_NOT_SET) {
    if (std::ranges::binary_search(ids, original.id())) return original.id();
  } else {
    const bool as_many = ids.size() == original.namesakes() && original.rank() < ids.size();
    const uint32_t in_its_place = as_many ? ids[original.rank()] : 0;
    const std::vector<uint32_t>& alike = WithValuesOf(original, namesakes);
    if (std::ranges::binary_search(alike, in_its_place)) return in_its_place;
    if (alike.size() == 1) return alike[0];
    // Textures for gloss, which earlier releases did not count, leave the others their numbers.
    if (kind == ThingKind::kTexture && std::ranges::binary_search(alike, original.id())) {
      return original.id();
    }
    if (as_many && Describe({kind, in_its_place}).parent() == original.parent() &&
        NeighboursOf(kind, ids, original.rank()) == original.neighbours()) {
      return in_its_place;
    }
  }
  const char* noun = KindName(kind);
  if (!is_named) {
    return absl::NotFoundError(
        absl::StrCat("the scene's unnamed ", noun, " ", original.id(), " can't be told any more"));
  }
  return absl::NotFoundError(
      ids.empty() ? absl::StrCat("the scene has no ", noun, " ", Quoted(original.name()))
                  : absl::StrCat("no ", noun, " named ", Quoted(original.name()),
                                 " is clearly the one that was edited"));
}

}  // namespace remora
