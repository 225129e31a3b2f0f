#include "server/world/built_tree.h"

#include <cmath>
#include <utility>

#include "server/world/content_change.h"

namespace remora {
namespace {

// A mesh's triangle in the space of a tree.
struct MappedTriangle {
  const Primitive& primitive;
  const MeshRecipe::Finish& finish;
  uvec3 vertices;
  vec3 a, b, c;
  double handedness;
  const glm::dmat3& cofactors;  // They map normals, up to a factor.
};

// The corners keep their order in a mirror too, so that they match the mesh's emitters.
template <typename Visit>
void MapTriangles(const MeshRecipe& recipe, const glm::dmat3& linear, dvec3 offset, Visit visit) {
  const double handedness = determinant(linear) < 0 ? -1 : 1;
  const glm::dmat3 cofactors = Cofactors(linear);
  for (size_t part = 0; part < recipe.finishes.size(); ++part) {
    const Primitive& primitive = recipe.mesh->primitives[part];
    ForEachTriangle(primitive, [&](uvec3 vertices) {
      const auto corner = [&](int i) -> vec3 {
        return clamp(linear * dvec3(primitive.positions[vertices[i]]) + offset,
                     -double{kMostCoordinate}, double{kMostCoordinate});
      };
      visit(MappedTriangle{primitive, recipe.finishes[part], vertices, corner(0), corner(1),
                           corner(2), handedness, cofactors});
    });
  }
}

Facet MakeFacet(const MappedTriangle& t) {
  const Primitive& primitive = t.primitive;
  Facet facet{FacetNormal(TwiceTheArea(t.a, t.b, t.c) * t.handedness),
              static_cast<uint32_t>(primitive.material),
              {},
              {}};
  FillUvs(primitive, t.vertices, t.finish.texture, facet.uv);
  for (int i = 0; i < 3; ++i) {
    const vec4 color = primitive.colors.empty() ? vec4(1) : primitive.colors[t.vertices[i]];
    facet.color[i] = glm::u16vec4(clamp(color, 0.0f, 1.0f) * 65535.0f + 0.5f);
  }
  return facet;
}

FacetNormals MakeNormals(const MappedTriangle& t, const Facet& facet) {
  const vec2 to_b = facet.uv[1] - facet.uv[0];
  const vec2 to_c = facet.uv[2] - facet.uv[0];
  const float winding = to_b.x * to_c.y - to_b.y * to_c.x;
  const vec3 along_u = (t.b - t.a) * to_c.y - (t.c - t.a) * to_b.y;
  const vec3 tangent = UnitAcross(facet.normal, winding < 0 ? -along_u : along_u);
  FacetNormals normals{{}, PackDirection(tangent), winding * t.handedness > 0};
  if (t.primitive.normals.empty()) return normals;
  const glm::dmat3 to_frame =
      transpose(glm::dmat3(tangent, cross(facet.normal, tangent), facet.normal)) * t.cofactors;
  for (int i = 0; i < 3; ++i) {
    const dvec3 normal = to_frame * dvec3(t.primitive.normals[t.vertices[i]]);
    const double size = length(normal);
    if (std::isnormal(size))
      normals.corners[i] = PackDirection(normal / std::copysign(size, normal.z));
  }
  return normals;
}

absl::Status BuildOver(const std::vector<Triangle>& corners, Intersector intersector,
                       bool is_refittable, BuiltTree& tree) {
  if (intersector == Intersector::kEmbree && !is_refittable) {
    absl::StatusOr<std::shared_ptr<void>> scene = BuildEmbreeScene(corners);
    if (!scene.ok()) return scene.status();
    tree.embree_scene = *std::move(scene);
  } else {
    absl::StatusOr<Bvh> bvh = is_refittable ? BuildRefittableBvh(corners) : BuildBvh(corners);
    if (!bvh.ok()) return bvh.status();
    tree.bvh = *std::move(bvh);
  }
  return absl::OkStatus();
}

// `for_each` calls its argument with each of `count` triangles. The facets come last, so that they
// don't add to the builder's memory.
template <typename ForEach>
absl::StatusOr<BuiltTree> BuildTree(size_t count, ForEach for_each, Intersector intersector,
                                    bool is_refittable) {
  BuiltTree tree;
  std::vector<Triangle> corners;
  corners.reserve(count);
  for_each([&](const MappedTriangle& t) {
    corners.push_back(
        {t.a, static_cast<uint32_t>(corners.size()), t.b, t.finish.has_holes ? 1u : 0u, t.c, 0});
  });
  const absl::Status status =
      BuildOver(std::exchange(corners, {}), intersector, is_refittable, tree);
  if (!status.ok()) return status;
  tree.facets.reserve(count);
  tree.normals.reserve(count);
  for_each([&](const MappedTriangle& t) {
    tree.normals.push_back(MakeNormals(t, tree.facets.emplace_back(MakeFacet(t))));
  });
  return tree;
}

}  // namespace

MeshRecipe::MeshRecipe(const Scene& scene, int index)
    : mesh(scene.meshes[index]), shape(MeasureMesh(*mesh)) {
  for (const Primitive& primitive : mesh->primitives) {
    const Material& material = scene.materials[primitive.material];
    finishes.push_back({material.base_color_texture, HasHoles(material)});
    has_rig |= primitive.rig != nullptr;
  }
}

bool MeshRecipe::Serves(const Scene& scene, int index) const {
  if (scene.meshes[index] != mesh) return false;
  for (size_t i = 0; i < finishes.size(); ++i) {
    const Material& material = scene.materials[mesh->primitives[i].material];
    if (!MapsAlike(finishes[i].texture, material.base_color_texture)) return false;
  }
  return true;
}

bool MeshRecipe::HasUnmarkedHoles(const Scene& scene) const {
  for (size_t i = 0; i < finishes.size(); ++i) {
    const Material& material = scene.materials[mesh->primitives[i].material];
    if (HasHoles(material) && !finishes[i].has_holes) return true;
  }
  return false;
}

absl::StatusOr<BuiltTree> BuildMeshTree(const MeshRecipe& recipe, Intersector intersector) {
  absl::StatusOr<BuiltTree> tree = BuildTree(
      recipe.shape.triangles,
      [&](const auto& visit) { MapTriangles(recipe, glm::dmat3(1), -recipe.shape.middle, visit); },
      intersector, recipe.has_rig);
  if (tree.ok() && recipe.has_rig) tree->rig.emplace(*recipe.mesh, tree->bvh);
  return tree;
}

absl::StatusOr<BuiltTree> BuildMergedTree(
    const Scene& scene, std::span<const std::shared_ptr<const MeshRecipe>> recipes,
    const std::vector<bool>& is_merged, dvec3 origin_m, Intersector intersector) {
  size_t count = 0;
  for (const Instance& instance : scene.instances) {
    if (is_merged[instance.mesh]) count += recipes[instance.mesh]->shape.triangles;
  }
  const auto for_each = [&](const auto& visit) {
    for (const Instance& instance : scene.instances) {
      if (!is_merged[instance.mesh]) continue;
      MapTriangles(*recipes[instance.mesh], glm::dmat3(instance.to_world),
                   dvec3(instance.to_world[3]) - origin_m, visit);
    }
  };
  return BuildTree(count, for_each, intersector, false);
}

}  // namespace remora
