#include "server/scene/gltf/materials.h"

#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/scene/images.h"
#include "server/scene/text.h"

namespace remora::gltf {
namespace {

// glTF's codes for a sampler's wrapping.
constexpr uint64_t kRepeat = 10497;
constexpr uint64_t kClampToEdge = 33071;
constexpr uint64_t kMirroredRepeat = 33648;

// glTF sets no bound. This one is beyond any real material, and keeps a scaled normal finite.
constexpr float kMaxNormalScale = 1e3f;

Wrap ReadWrap(const Json& mode) {
  const uint64_t code = mode.Count(kRepeat);
  return code == kClampToEdge ? Wrap::kClamp
                              : (code == kMirroredRepeat ? Wrap::kMirror : Wrap::kRepeat);
}

// Scales, then turns anticlockwise as the image is seen (v points down), then offsets.
glm::mat3x2 ReadUvTransform(const Json& transform) {
  if (!transform) return glm::mat3x2(1);
  const double angle = transform["rotation"].Number(0);
  const glm::dvec2 scale = transform["scale"].Vector(glm::dvec2(1));
  return {glm::dvec2(std::cos(angle), -std::sin(angle)) * scale.x,
          glm::dvec2(std::sin(angle), std::cos(angle)) * scale.y,
          transform["offset"].Vector(glm::dvec2(0))};
}

// From glossiness in alpha to roughness in green.
void ToRoughness(Image& image, float glossiness) {
  image.file = std::string();
  for (size_t i = 0; i < image.rgba.size(); i += 4) {
    uint8_t* texel = &image.rgba[i];
    texel[1] = static_cast<uint8_t>(std::lround(255 - glossiness * texel[3]));
    texel[0] = texel[2] = texel[3] = 255;
  }
}

class MaterialReader {
 public:
  MaterialReader(Document& document, Scene& scene) : document_(document), scene_(scene) {}

  Material Read(const Json& json) {
    Material material;
    material.name = json["name"].String();
    const Json glossy = json.Extension("KHR_materials_pbrSpecularGlossiness");
    const Json pbr = glossy ? glossy : json["pbrMetallicRoughness"];
    material.base_color =
        glm::clamp(pbr[glossy ? "diffuseFactor" : "baseColorFactor"].Vector(glm::dvec4(1)), 0., 1.);
    material.base_color_texture = ReadTexture(pbr[glossy ? "diffuseTexture" : "baseColorTexture"]);
    material.normal_texture = ReadTexture(json["normalTexture"]);
    material.normal_scale =
        json["normalTexture"]["scale"].Clamped(1, -kMaxNormalScale, kMaxNormalScale);

    const double strength =
        json.Extension("KHR_materials_emissive_strength")["emissiveStrength"].Number(1);
    material.emission_nits = glm::clamp(json["emissiveFactor"].Vector(glm::dvec3(0)) * strength, 0.,
                                        double{kMaxLightQuantity});
    material.emission_texture = ReadTexture(json["emissiveTexture"]);

    const std::string_view mode = json["alphaMode"].String("OPAQUE");
    if (mode == "MASK") {
      material.alpha_mode = AlphaMode::kMask;
    } else if (mode == "BLEND") {
      material.alpha_mode = AlphaMode::kBlend;
    } else if (mode != "OPAQUE") {
      json["alphaMode"].Fail(absl::StrCat("is ", Quoted(mode), ", not OPAQUE, MASK or BLEND"));
    }
    material.alpha_cutoff = json["alphaCutoff"].Clamped(0.5f, 0, 2);
    const Json glass = json.Extension("KHR_materials_transmission");
    material.transmission = glass["transmissionFactor"].Clamped(0, 0, 1) *
                            MeanRed(ReadTexture(glass["transmissionTexture"]).image);
    material.double_sided = json["doubleSided"].Bool(false);
    return material;
  }

  void ReadGloss(const Json& json, Material& material) {
    if (const Json glossy = json.Extension("KHR_materials_pbrSpecularGlossiness")) {
      return ConvertGlossiness(glossy, material);
    }
    const Json pbr = json["pbrMetallicRoughness"];
    material.metallic = pbr["metallicFactor"].Clamped(1, 0, 1);
    material.roughness = pbr["roughnessFactor"].Clamped(1, 0, 1);
    material.metallic_roughness_texture = ReadTexture(pbr["metallicRoughnessTexture"]);
  }

 private:
  // The base colour stays the diffuse one, which is what bounces, so the result is never a metal.
  void ConvertGlossiness(const Json& glossy, Material& material) {
    if (glossy["specularFactor"].Vector(glm::dvec3(1)) == glm::dvec3(0)) return;
    const float glossiness = glossy["glossinessFactor"].Clamped(1, 0, 1);
    material.metallic_roughness_texture =
        ReadTexture(glossy["specularGlossinessTexture"], glossiness);
    material.roughness = material.metallic_roughness_texture.image < 0 ? 1 - glossiness : 1;
  }

  // With a factor on its glossiness, a specular-glossiness texture becomes one of roughness.
  Texture ReadTexture(const Json& info, std::optional<float> glossiness = std::nullopt) {
    Texture texture;
    if (!info) return texture;
    const Json json = document_.Follow(info["index"], "textures");
    const Json transform = info.Extension("KHR_texture_transform");
    const uint64_t uv_set = transform["texCoord"].Count(info["texCoord"].Count(0));
    if (uv_set > 1) {
      document_.Warn(info.place() + " uses a third set of UVs, and is left out");
      return texture;
    }
    texture.uv_set = static_cast<int>(uv_set);
    texture.uv_transform = ReadUvTransform(transform);
    if (json["sampler"]) {
      const Json sampler = document_.Follow(json["sampler"], "samplers");
      texture.wrap_u = ReadWrap(sampler["wrapS"]);
      texture.wrap_v = ReadWrap(sampler["wrapT"]);
    }
    const Json webp = json.Extension("EXT_texture_webp")["source"];
    if (!webp && !json["source"]) document_.Warn(json.place() + " has no image, and is left out");
    for (const Json& source : {webp, json["source"]}) {
      if (source && texture.image < 0) texture.image = ImageIndex(source, glossiness);
    }
    return texture;
  }

  int ImageIndex(const Json& source, std::optional<float> glossiness) {
    const Json json = document_.Follow(source, "images");
    const auto [entry, is_new] = images_.try_emplace({source.Count(), glossiness}, -1);
    if (!is_new) return entry->second;
    if (auto image = ReadImage(json); image.ok()) {
      if (glossiness) ToRoughness(*image, *glossiness);
      entry->second = static_cast<int>(scene_.images.size());
      scene_.images.push_back(std::make_shared<Image>(*std::move(image)));
    } else {
      document_.Warn(absl::StrCat(json.place(), " ", image.status().message(),
                                  "; going on without that texture"));
    }
    return entry->second;
  }

  absl::StatusOr<Image> ReadImage(const Json& json) {
    const auto file =
        json["uri"] ? document_.Fetch(json["uri"]) : document_.View(json["bufferView"]);
    if (!file.ok()) return file.status();
    const auto named = [&](const absl::Status& status) {
      const std::string_view uri = json["uri"].String("data:");
      if (uri.starts_with("data:")) return status;
      return absl::InvalidArgumentError(absl::StrCat(Quoted(uri), " ", status.message()));
    };
    const auto size = ImageSize(*file);
    if (!size.ok()) return named(size.status());
    json.CheckLimit(std::max(size->x, size->y), document_.limits().texture_side, "texels a side");
    document_.Charge(uint64_t{4} * size->x * size->y + file->size());
    auto image = DecodeImage(*file);
    if (!image.ok()) return named(image.status());
    return image;
  }

  // A material has one transmission, so its texture counts by its mean.
  float MeanRed(int image) {
    if (image < 0) return 1;
    const auto [entry, is_new] = mean_reds_.try_emplace(image, 0);
    const std::vector<uint8_t>& rgba = scene_.images[image]->rgba;
    for (size_t i = 0; is_new && i < rgba.size(); i += 4) {
      entry->second += rgba[i] * (4 / 255.0) / static_cast<double>(rgba.size());
    }
    return std::min(static_cast<float>(entry->second), 1.f);
  }

  Document& document_;
  Scene& scene_;
  // From the file's index, and the glossiness that it was converted with, to the scene's index.
  std::map<std::pair<size_t, std::optional<float>>, int> images_;
  std::map<int, double> mean_reds_;
};

}  // namespace

void ReadMaterials(Document& document, Scene& scene) {
  MaterialReader reader(document, scene);
  const Json materials = document["materials"];
  for (size_t i = 0; i < materials.size(); ++i) {
    document.Charge(sizeof(Material));
    scene.materials.push_back(reader.Read(materials[i]));
  }
  // Edits name a texture by its number, so those that earlier releases did not read come last.
  for (size_t i = 0; i < materials.size(); ++i) {
    try {
      reader.ReadGloss(materials[i], scene.materials[i]);
    } catch (const Error& error) {
      // Those releases loaded such a file.
      if (error.code == absl::StatusCode::kResourceExhausted) throw;
      document.Warn(std::string(error.what()) + "; the rest of that material's gloss is left out");
    }
  }
}

}  // namespace remora::gltf
