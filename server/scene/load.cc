#include "server/scene/load.h"

#include <malloc.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/memory/budget.h"
#include "server/scene/built_in.h"
#include "server/scene/files.h"
#include "server/scene/gltf/reader.h"
#include "server/scene/hierarchy.h"
#include "server/scene/images.h"
#include "server/scene/panorama_sun.h"
#include "server/scene/posing.h"
#include "server/scene/shapes.h"
#include "server/scene/text.h"

namespace remora {
namespace {

// Few scenes span a kilometre, and any room does if its millimetres are read as metres.
constexpr double kSuspectSpanM = 1000;

// The flags' ranges hold any real unit, and keep what they scale finite in a float.
constexpr double kMinMetresPerUnit = 1e-6;
constexpr double kMaxMetresPerUnit = 1e6;
constexpr double kMaxLightScale = 1e9;

// A clear day, for a scene with no light. The sun stands off every axis, so that walls at right
// angles differ in brightness. Saved files depend on these, through the scene's fingerprint.
constexpr glm::vec3 kDaylightSkyNits(4000, 5000, 7000);
constexpr glm::vec3 kDaylightSunDirection(-0.4f, -0.8f, -0.45f);
constexpr glm::vec3 kDaylightSunColor(1, 0.95f, 0.88f);
constexpr float kDaylightSunLux = 80000;

// What loading takes for each value of the JSON, and for each node or instance. Smaller numbers let
// a file of nothing else outgrow its allowance; larger ones refuse what would fit.
constexpr uint64_t kBytesOfJsonValue = 24;
constexpr uint64_t kBytesOfLoadedNode = 400;

absl::Status Prefixed(const std::string& prefix, const absl::Status& status) {
  return {status.code(), absl::StrCat(prefix, status.message())};
}

absl::Status CheckSceneOptions(const SceneOptions& options) {
  const auto check = [](const char* flag, double value, double low, double high) {
    if (value >= low && value <= high) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(flag, " must be between ", low, " and ", high, ", not ", value));
  };
  absl::Status status =
      check("--unit-scale", options.unit_scale, kMinMetresPerUnit, kMaxMetresPerUnit);
  status.Update(check("--light-scale", options.light_scale, 0, kMaxLightScale));
  status.Update(check("--emissive-scale", options.emissive_scale, 0, kMaxLightScale));
  for (int c = 0; options.sky_nits && c < 3; ++c) {
    status.Update(check("--sky", (*options.sky_nits)[c], 0, kMaxLightQuantity));
  }
  if (options.extract_sun && options.sky_panorama.empty()) {
    status.Update(absl::InvalidArgumentError("--extract-sun needs --sky-panorama"));
  }
  return status;
}

bool GivesLight(const Scene& scene) {
  if (!scene.lights.empty() || scene.sky.radiance_nits != glm::vec3(0)) return true;
  return std::ranges::any_of(scene.meshes, [&](const auto& mesh) {
    return std::ranges::any_of(mesh->primitives, [&](const Primitive& primitive) {
      return scene.materials[primitive.material].emission_nits != glm::vec3(0);
    });
  });
}

Mesh ScaledMesh(Mesh mesh, double scale) {
  const auto scale_all = [&](std::vector<glm::vec3>& points) {
    for (glm::vec3& point : points) point = glm::dvec3(point) * scale;
  };
  for (Primitive& primitive : mesh.primitives) {
    scale_all(primitive.positions);
    if (primitive.rig == nullptr) continue;
    auto rig = std::make_shared<Rig>(*primitive.rig);
    scale_all(rig->positions);
    std::ranges::for_each(rig->morph_targets, scale_all);
    primitive.rig = std::move(rig);
  }
  for (glm::mat4x3& joint : mesh.rest.joints) joint[3] *= static_cast<float>(scale);
  return mesh;
}

// Scales every length rather than the roots, so that an edit to any node is in metres too.
void ScaleLengths(Scene& scene, double scale) {
  const auto factor = static_cast<float>(scale);
  for (size_t i = 0; i < scene.meshes.size(); ++i) {
    scene.meshes.Mutable(i) = std::make_shared<Mesh>(ScaledMesh(*scene.meshes[i], scale));
  }
  for (Node& node : scene.nodes) {
    node.transform.translation_m *= scale;
    if (node.skin) {
      auto skin = std::make_shared<Skin>(*node.skin);
      for (glm::mat4x3& bind : skin->inverse_binds) bind[3] *= factor;
      node.skin = std::move(skin);
    }
    if (!node.placements) continue;
    auto scaled = std::make_shared<Placements>(*node.placements);
    for (glm::mat4x3& placement : *scaled) placement[3] *= factor;
    node.placements = std::move(scaled);
  }
  for (Light& light : scene.lights) {
    light.position_m *= scale;
    light.local_position_m *= scale;
    light.range_m = std::min<float>(light.range_m * factor, kMaxSceneReachM);
    light.radius_m = std::min(light.radius_m * factor, kMaxLightSizeM);
    if (light.type != LightType::kRectangle) continue;
    light.width_m = std::min(light.width_m * factor, kMaxLightSizeM);
    light.height_m = std::min(light.height_m * factor, kMaxLightSizeM);
  }
  for (Camera& camera : scene.cameras) camera.position_m *= scale;
}

void ScaleLight(Scene& scene, const SceneOptions& options) {
  for (Light& light : scene.lights) {
    light.intensity = std::min(light.intensity * options.light_scale, kMaxLightQuantity);
  }
  for (Material& material : scene.materials) {
    material.emission_nits =
        glm::min(material.emission_nits * options.emissive_scale, kMaxLightQuantity);
  }
}

absl::Status SetSkyFromOptions(Sky& sky, const SceneOptions& options) {
  if (!options.sky_panorama.empty()) {
    const auto file = ReadWholeFile(options.sky_panorama, options.limits.decoded_bytes);
    auto panorama = file.ok() ? DecodePanorama(**file, options.limits.texture_side) : file.status();
    if (!panorama.ok()) {
      return Prefixed("--sky-panorama " + Quoted(options.sky_panorama.string()) + " ",
                      panorama.status());
    }
    sky = {glm::vec3(1), std::make_shared<Panorama>(*std::move(panorama))};
  }
  sky.radiance_nits = options.sky_nits.value_or(sky.radiance_nits);
  return absl::OkStatus();
}

// The flag may stand in a script that gets all kinds of skies, so one with no sun is no error.
void AddPanoramaSun(LoadedScene& loaded) {
  Sky& sky = loaded.scene.sky;
  const auto sunless = ExtractSun(sky.panorama);
  if (!sunless.ok()) {
    loaded.warnings.push_back(
        absl::StrCat("--extract-sun is ignored: ", sunless.status().message()));
    return;
  }
  sky.panorama = *sunless;
  sky.extract_sun = true;
  loaded.scene.lights.push_back(*PanoramaSunOf(sky));
}

absl::Status MarkBakedLights(Scene& scene, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    std::vector<std::string_view> others;
    for (Light& light : scene.lights) {
      if (name == "*" || name == light.name) {
        light.baked = true;
      } else {
        others.push_back(light.name);
      }
    }
    if (name != "*" && others.size() == scene.lights.size()) {
      return absl::NotFoundError(absl::StrCat("--baked-light: no light is named ", Quoted(name),
                                              "; ", SuggestNames(name, others)));
    }
  }
  return absl::OkStatus();
}

void AddDaylight(LoadedScene& loaded) {
  loaded.scene.sky.radiance_nits = kDaylightSkyNits;
  AddSun(loaded.scene, "Sun", kDaylightSunDirection, kDaylightSunLux).color = kDaylightSunColor;
  loaded.warnings.emplace_back(
      "the scene has no light, so it gets daylight: a sky and a light \"Sun\"; --sky replaces "
      "both");
}

void WarnOfOddSize(LoadedScene& loaded, const SceneOptions& options) {
  if (loaded.scene.instances.empty() && !options.empty) {
    loaded.warnings.emplace_back("the scene has no triangles");
  }
  const Bounds bounds = SceneBounds(loaded.scene);
  const glm::dvec3 size_m = bounds.high_m - bounds.low_m;
  const double span_m = std::max({size_m.x, size_m.y, size_m.z});
  if (span_m < kSuspectSpanM || options.unit_scale != 1) return;
  loaded.warnings.push_back(
      absl::StrFormat("the scene spans %.0f m; if its unit is the millimetre, pass --unit-scale "
                      "0.001 (0.01 for the centimetre)",
                      span_m));
}

// From what a file holds to what the flags ask for.
absl::StatusOr<LoadedScene> ApplySceneOptions(absl::StatusOr<LoadedScene> loaded,
                                              const std::string& name,
                                              const SceneOptions& options) {
  if (!loaded.ok()) return Prefixed(name + ": ", loaded.status());
  Scene& scene = loaded->scene;
  const bool unlit = !GivesLight(scene) && !options.sky_nits && options.sky_panorama.empty();
  if (options.unit_scale != 1) ScaleLengths(scene, options.unit_scale);
  RootSkins(scene);
  ScaleLight(scene, options);
  if (unlit) AddDaylight(*loaded);
  absl::Status status = SetSkyFromOptions(scene.sky, options);
  if (status.ok() && options.extract_sun) AddPanoramaSun(*loaded);
  status.Update(MarkBakedLights(scene, options.baked_lights));
  status.Update(
      Prefixed(name + ": ", PlaceWithinLimits(scene, MeasureMeshes(scene), options.limits)));
  if (!status.ok()) return status;
  WarnOfOddSize(*loaded, options);
  return loaded;
}

absl::StatusOr<LoadedScene> LoadFrom(const std::string& name, absl::StatusOr<FileContent> file,
                                     const FileSource& source, const SceneOptions& options) {
  if (!file.ok()) return Prefixed(Quoted(name) + " ", file.status());
  const uint64_t most_bytes = options.limits.decoded_bytes;
  absl::StatusOr<LoadedScene> loaded;
  const auto read = [&](uint64_t bytes) {
    loaded = gltf::ReadScene(
        **file, source, bytes < most_bytes ? WithinBytes(options.limits, bytes) : options.limits,
        options.ignore_required_extensions);
    return loaded.status();
  };
  // The first try leaves most of the room to edits and to other worlds.
  const std::shared_ptr<MemoryBudget>& budget = options.limits.memory;
  const uint64_t room_bytes = budget != nullptr ? budget->room_bytes(MemoryUse::kPassing) : 0;
  MemoryClaim claim(budget, MemoryUse::kPassing);
  const absl::Status status = claim.Allow(room_bytes / 4, most_bytes, "loading it", read);
  if (!status.ok()) loaded = status;
  file->reset();
  malloc_trim(0);  // The parsed JSON lay in small blocks below the scene, which free() keeps.
  return ApplySceneOptions(std::move(loaded), Quoted(name), options);
}

}  // namespace

SceneLimits WithinBytes(SceneLimits limits, uint64_t bytes) {
  limits.decoded_bytes = std::min(limits.decoded_bytes, bytes);
  limits.json_bytes = std::min(limits.json_bytes, bytes);
  limits.json_values = std::min(limits.json_values, bytes / kBytesOfJsonValue);
  limits.instances = std::min(limits.instances, bytes / kBytesOfLoadedNode);
  return limits;
}

absl::StatusOr<LoadedScene> LoadScene(const std::filesystem::path& path,
                                      const SceneOptions& options) {
  if (absl::Status status = CheckSceneOptions(options); !status.ok()) return status;
  if (path.empty() && options.empty) {
    SceneOptions dark = options;  // A game brings its own light.
    if (dark.sky_panorama.empty()) dark.sky_nits = dark.sky_nits.value_or(glm::vec3(0));
    return ApplySceneOptions(LoadedScene(), "the empty scene", dark);
  }
  if (path.empty()) {
    return ApplySceneOptions(LoadedScene{BuiltInScene(), {}}, "the built-in scene", options);
  }
  const uint64_t max_bytes = options.limits.decoded_bytes;
  return LoadFrom(path.string(), ReadWholeFile(path, max_bytes),
                  FolderSource(path.parent_path(), options.allow_outside_uris, max_bytes), options);
}

absl::StatusOr<LoadedScene> LoadUploadedScene(std::string_view root, const UploadedFiles& files,
                                              const SceneOptions& options) {
  if (absl::Status status = CheckSceneOptions(options); !status.ok()) return status;
  const auto find = [&](const std::string& path) -> absl::StatusOr<FileContent> {
    auto file = files.find(path);
    if (file == files.end())
      file = files.find(std::filesystem::path(path).lexically_normal().string());
    if (file == files.end()) return absl::NotFoundError("was not uploaded");
    return file->second;
  };
  return LoadFrom(std::string(root), find(std::string(root)), find, options);
}

}  // namespace remora
