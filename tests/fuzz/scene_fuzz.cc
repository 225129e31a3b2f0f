#include "tests/fuzz/scene_fuzz.h"

#include <cstring>
#include <random>
#include <stdexcept>

#include "server/scene/hierarchy.h"
#include "server/scene/load.h"
#include "tests/server/scene/forms.h"

namespace remora::test {
namespace {

void Promise(bool kept, const char* promise) {
  if (!kept) throw std::logic_error(promise);
}

template <typename Vector>
bool AllFinite(const Vector& v) {
  return !glm::any(glm::isnan(v)) && !glm::any(glm::isinf(v));
}

void CheckPrimitive(const Scene& scene, const Primitive& p) {
  const auto check = [&](const auto& values) {
    Promise(values.empty() || values.size() == p.positions.size(), "arrays are equally long");
    for (const auto& value : values) Promise(AllFinite(value), "vertices are finite");
  };
  check(p.positions);
  check(p.normals);
  check(p.uvs[0]);
  check(p.uvs[1]);
  check(p.colors);
  Promise(p.indices.size() % 3 == 0, "indices come in threes");
  for (const uint32_t index : p.indices)
    Promise(index < p.positions.size(), "indices are in range");
  Promise(static_cast<size_t>(p.material) < scene.materials.size(), "materials exist");
}

void CheckScene(const Scene& scene) {
  for (const auto& mesh : scene.meshes) {
    for (const Primitive& primitive : mesh->primitives) CheckPrimitive(scene, primitive);
  }
  for (const auto& image : scene.images) {
    Promise(image->rgba.size() == size_t{4} * image->width * image->height && image->width > 0,
            "images are whole");
  }
  for (const Material& m : scene.materials) {
    Promise(AllFinite(m.base_color) && AllFinite(m.emission_nits), "materials are finite");
    for (const Texture& t : TexturesOf(m)) {
      Promise(t.image < static_cast<int>(scene.images.size()) && t.uv_set < 2, "textures exist");
      for (int i = 0; i < 3; ++i) Promise(AllFinite(t.uv_transform[i]), "UV transforms are finite");
    }
  }
  for (const Instance& instance : scene.instances) {
    Promise(static_cast<size_t>(instance.mesh) < scene.meshes.size(), "meshes exist");
    const glm::dmat4 inverse = glm::inverse(instance.to_world);
    for (int i = 0; i < 4; ++i) Promise(AllFinite(inverse[i]), "instances can be inverted");
  }
  for (const Light& light : scene.lights) {
    Promise(AllFinite(light.position_m) && AllFinite(light.color * light.intensity),
            "lights are finite");
    Promise(std::abs(glm::length(light.direction) - 1) < 1e-3f, "lights have a direction");
  }
  for (const Camera& camera : scene.cameras) {
    Promise(AllFinite(camera.position_m) && AllFinite(camera.forward + camera.up),
            "cameras are finite");
  }
}

void GatherValues(nlohmann::json& value, std::vector<nlohmann::json*>& all, int depth = 0) {
  all.push_back(&value);
  if (!value.is_structured() || depth > 16) return;
  for (nlohmann::json& child : value) GatherValues(child, all, depth + 1);
}

void MutateJson(nlohmann::json& root, std::mt19937& random) {
  static const auto kOddValues = nlohmann::json::parse(R"([
      -1, 0, 1, 2, 3, 4, 5, 6, 255, 5120, 5121, 5122, 5123, 5125, 5126, 65536, 2147483648, 4294967295,
      4294967296, 1099511627775, 0.5, 1e-40, 1e-20, 1e20, 3e38, -3e38, 1e300, null, true, "", [], {},
      [0], [0, 0, 0], "SCALAR", "VEC2", "VEC4", "MAT4", "INDICES", "ATTRIBUTES", "OCTAHEDRAL",
      "QUATERNION", "MASK", "directional", "../a%00\n", "data:;base64,AAAA"])");
  std::vector<nlohmann::json*> all;
  GatherValues(root, all);
  nlohmann::json& value = *all[random() % all.size()];
  const uint32_t way = random() % 8;
  if (way < 2 && value.is_number()) {
    value = value.get<double>() + static_cast<int>(random() % 9) - 4;
  } else if (way == 2) {
    value = nlohmann::json(*all[random() % all.size()]);
  } else if (way < 5 && value.is_object()) {
    // Borrows another object's members, which is how forms cross with each other.
    const nlohmann::json other = *all[random() % all.size()];
    if (other.is_object()) value.update(other);
  } else {
    value = kOddValues[random() % kOddValues.size()];
  }
}

}  // namespace

bool CheckSceneBytes(std::string_view file) {
  SceneOptions options;
  options.limits = {
      .triangles = 20'000, .instances = 2000, .texture_side = 256, .decoded_bytes = 4 << 20};
  const auto loaded =
      LoadUploadedScene("a.glb", {{"a.glb", std::make_shared<std::string>(file)}}, options);
  if (loaded.ok()) CheckScene(loaded->scene);
  Promise(loaded.status().message().find('\n') == std::string::npos, "an error is one line");
  return loaded.ok();
}

std::string MutateScene(std::string_view glb, uint32_t seed) {
  static const std::vector<Form> kForms = AllForms();
  std::mt19937 random(seed);
  GltfFile file = kForms[random() % kForms.size()].file;
  uint32_t json_bytes = 0;
  if (glb.size() > 28) std::memcpy(&json_bytes, &glb[12], 4);
  if (json_bytes > 0 && json_bytes <= glb.size() - 28 && random() % 16 != 0) {
    auto json = nlohmann::json::parse(glb.substr(20, json_bytes), nullptr, false);
    if (json.is_object()) {
      file.json = std::move(json);
      file.buffer = glb.substr(28 + json_bytes);
    }
  }
  for (uint32_t left = 1 + random() % 3; left > 0; --left) {
    if (random() % 3 != 0 || file.buffer.empty()) {
      MutateJson(file.json, random);
    } else {
      file.buffer[random() % file.buffer.size()] =
          static_cast<char>(random() % 2 == 0 ? 0xff : random());
    }
  }
  return file.Glb();
}

}  // namespace remora::test
