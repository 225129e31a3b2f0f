#include "client/preview/render_scene.h"

#include <bit>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/conversions.h"

namespace remora::preview {

bool Material::operator==(const Material& other) const {
  using Words = std::array<uint32_t, sizeof(MaterialData) / sizeof(uint32_t)>;
  return std::bit_cast<Words>(data) == std::bit_cast<Words>(other.data) &&
         textures == other.textures;
}

Basis BasisOf(const RemoraLightValues& light) {
  const dvec3 forward = Direction(ToGlm(light.direction));
  return MakeBasis(forward != dvec3(0) ? normalize(forward) : dvec3(0, -1, 0), ToGlm(light.up));
}

RemoraSceneCamera SceneCameraOf(const Camera& camera) {
  return {camera.name.c_str(), ToPublic(camera.position_m), ToPublic(camera.forward),
          ToPublic(camera.up), static_cast<float>(camera.vertical_fov_rad)};
}

absl::StatusOr<Camera> FindCamera(std::span<const Camera> cameras, std::string_view name) {
  std::vector<std::string> names;
  for (const Camera& camera : cameras) {
    if (name.empty() || camera.name == name) return camera;
    names.push_back(camera.name);
  }
  return absl::NotFoundError(absl::StrCat("no camera is named '", std::string(name),
                                          "'; the scene has ", absl::StrJoin(names, ", ")));
}

bool MayTint(const Instance& instance, const Material& material) {
  const vec3 color = material.data.base_color;
  return material.data.transmission > 0 &&
         (Least(color) < Most(color) || material.textures[0].bitmap || instance.geometry->colored);
}

bool MayBeVisible(const Instance& instance, const dmat4& world_to_clip) {
  const dmat4 rows = transpose(world_to_clip * instance.to_world);
  const dvec3 low = instance.geometry->low;
  const dvec3 high = instance.geometry->high;
  const auto reaches = [&](dvec4 plane) {
    return dot(plane, dvec4((low + high) / 2.0, 1)) + dot(abs(dvec3(plane)), high - low) / 2 >= 0;
  };
  return reaches(rows[3] + rows[0]) && reaches(rows[3] - rows[0]) && reaches(rows[3] + rows[1]) &&
         reaches(rows[3] - rows[1]) && reaches(rows[3] - rows[2]);
}

}  // namespace remora::preview
