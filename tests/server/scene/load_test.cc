#include "server/scene/load.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "absl/strings/escaping.h"
#include "server/scene/fingerprint.h"
#include "server/scene/hierarchy.h"
#include "server/scene/images.h"
#include "server/scene/shapes.h"
#include "tests/server/scene/forms.h"
#include "tests/support/paths.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LoadTest : public testing::Test {
 protected:
  // Sets the value at a JSON pointer.
  void Set(const char* pointer, const char* value) {
    file_.json[nlohmann::json::json_pointer(pointer)] = nlohmann::json::parse(value);
  }

  absl::StatusOr<LoadedScene> TryLoad() {
    return LoadScene(folder_.Write("scene/a.glb", file_.Glb()), options_);
  }

  // Fails the test, by an exception, if the scene is refused.
  LoadedScene Load() { return TryLoad().value(); }

  std::string Refusal() { return std::string(TryLoad().status().message()); }

  TemporaryFolder folder_;
  GltfFile file_{FormsScene()};
  SceneOptions options_;
};

TEST_F(LoadTest, ErrorsNameThePlace) {
  const char* const cases[][3] = {
      {"/extensionsRequired", R"(["KHR_texture_basisu"])", "extension \"KHR_texture_basisu\""},
      {"/asset/version", "\"1.0\"", "only glTF 2"},
      {"/buffers/0/uri", "\"gone.bin\"", "buffers[0].uri \"gone.bin\" does not exist"},
      {"/buffers/0/byteLength", "999999", "buffers[0] is cut short"},
      {"/nodes/0/mesh", "7", "nodes[0].mesh is 7, out of range: meshes has 2"},
      {"/nodes/0/children", "[0]", "nodes[0] is in or under a cycle"},
      {"/nodes/0/children", "[1, 1]", "nodes[1] is a child of both"},
      {"/nodes/0/scale", "[1, 1]", "nodes[0].scale must have 3 numbers"},
      {"/nodes/0/translation", "[1e30, 0, 0]", "node 1 \"Room\" reaches further"},
      {"/accessors/0/count", "23", "meshes[0].primitives[0].indices has 23 at element 0"},
      {"/accessors/0/count", "25", "accessors[0] runs past the end of bufferViews[1]"},
      {"/accessors/1/count", "3", "attributes.NORMAL has 3 elements for 24 vertices"},
      {"/accessors/0/type", "\"VEC2\"", "accessors[0].type is \"VEC2\", wrong for"},
      {"/accessors/3/count", "4000000000", "triangles or more; the limit is 100000000"},
      {"/bufferViews/1/byteOffset", "999999", "bufferViews[1] runs past the end"},
      {"/meshes/0/primitives/1/material", "-1", "meshes[0].primitives[1].material must be"},
  };
  const GltfFile good = file_;
  for (const auto& [pointer, value, message] : cases) {
    file_ = good;
    Set(pointer, value);
    EXPECT_THAT(Refusal(), testing::AllOf(HasSubstr("a.glb"), HasSubstr(message)));
  }
}

TEST_F(LoadTest, AFlagIgnoresRequiredExtensionsAndNamesEach) {
  Set("/extensionsRequired", R"(["KHR_texture_basisu", "KHR_meshopt_compression", "ACME_fur"])");
  EXPECT_THAT(Refusal(), HasSubstr("--ignore-required-extensions"));
  options_.ignore_required_extensions = true;
  const LoadedScene loaded = Load();
  EXPECT_THAT(loaded.warnings, ElementsAre(HasSubstr("KHR_texture_basisu"), HasSubstr("ACME_fur")));
  EXPECT_EQ(CountTriangles(loaded.scene), 56);
}

TEST_F(LoadTest, RefusesAPositionButMendsANormalThatIsNotFinite) {
  std::vector<glm::vec3> values(24, glm::vec3(1, 0, 0));
  values[5].y = NAN;
  const int accessor = file_.AddAccessor(values, "VEC3");
  nlohmann::json& attributes = file_.json["meshes"][0]["primitives"][0]["attributes"];
  attributes["NORMAL"] = accessor;
  EXPECT_EQ(Load().scene.meshes[0]->primitives[0].normals[5], glm::vec3(-1, 0, 0));
  attributes["POSITION"] = accessor;
  EXPECT_THAT(Refusal(), testing::ContainsRegex("primitives.0. has a position .* at vertex 5"));
}

TEST_F(LoadTest, RefusesWhatIsNotGltf) {
  const auto refusal = [&](const std::string& text) {
    return std::string(LoadScene(folder_.Write("a.gltf", text)).status().message());
  };
  EXPECT_THAT(refusal(""), HasSubstr("is empty"));
  EXPECT_THAT(refusal("solid cube\n"), HasSubstr("neither a .gltf"));
  EXPECT_THAT(refusal("{\n\"asset\": {"), HasSubstr("line 2"));
  EXPECT_THAT(refusal("{\"a\":" + std::string(100000, '[')), HasSubstr("levels of nesting"));
  EXPECT_THAT(LoadScene(folder_ / "none.glb").status().ToString(), HasSubstr("does not exist"));
}

TEST_F(LoadTest, ALaterKeyWinsAndNullIsAbsent) {
  const auto load = [&](const std::string& rest) {
    return LoadScene(folder_.Write("a.gltf", R"({"asset": {"version": "2.0"}, )" + rest + "}"));
  };
  const Scene scene =
      load(R"("nodes": [{"name": "A", "scale": null, "mesh": 9, "name": "B\u00e9", "mesh": null}])")
          .value()
          .scene;
  EXPECT_EQ(scene.nodes.at(0).name, "Bé");
  EXPECT_EQ(scene.nodes.at(0).transform, Transform());
  EXPECT_THAT(load(R"("nodes": [{}, null])").status().ToString(),
              HasSubstr(": nodes[1] must be an object"));
  EXPECT_THAT(load(R"("nodes": [{"camera": 0}])").status().ToString(),
              HasSubstr(": nodes[0].camera is 0, out of range: cameras has 0"));
}

TEST_F(LoadTest, InstancesCountForNoTriangles) {
  Scene scene;
  AddObject(scene, "Tree", {Sphere({0, 0, 0}, 1, AddMaterial(scene, "Bark", glm::vec3(0)), 120)});
  scene.nodes[0].placements = std::make_shared<Placements>(80000, glm::mat4x3(1));
  file_ = GltfFile(scene);
  const Scene loaded = Load().scene;
  EXPECT_EQ(CountTriangles(loaded), 80000 * CountTriangles(scene));
  EXPECT_GT(CountTriangles(loaded), UINT32_MAX);
}

TEST_F(LoadTest, KeepsToItsLimits) {
  options_.limits = {.instances = 3};
  EXPECT_THAT(Refusal(), HasSubstr("nodes; the limit is 3"));
  options_.limits = {.texture_side = 1};
  EXPECT_THAT(Refusal(), HasSubstr("images[0] comes to 2 texels a side"));
  options_.limits = {};
  for (int i = 0; i < 1100; ++i) {
    file_.json["nodes"].back()["children"].push_back(file_.json["nodes"].size());
    file_.json["nodes"].push_back(nlohmann::json::object());
  }
  EXPECT_THAT(Refusal(), HasSubstr("1025 levels of nesting"));
}

TEST_F(LoadTest, FindsFilesHoweverTheirNamesAreSpelt) {
  const char* const cases[][2] = {{"my%20d%C3%A9cor.bin", "my décor.bin"},
                                  {"场景 1.bin", "场景 1.bin"},
                                  {"100%.bin", "100%.bin"},
                                  {"a%20b.bin", "a%20b.bin"},
                                  {"a+b.bin", "a+b.bin"},
                                  {".\\sub\\c.bin", "sub/c.bin"}};
  for (const auto& [uri, name] : cases) {
    file_.json["buffers"][0]["uri"] = uri;
    const auto text = std::make_shared<std::string>("\xef\xbb\xbf" + file_.json.dump(2));
    folder_.Write(name, file_.buffer);
    EXPECT_EQ(LoadScene(folder_.Write("a.gltf", *text)).status(), absl::OkStatus());
    const UploadedFiles files = {{"a.gltf", text},
                                 {name, std::make_shared<std::string>(file_.buffer)}};
    EXPECT_EQ(LoadUploadedScene("a.gltf", files).status(), absl::OkStatus());
  }
  file_.json["buffers"][0]["uri"] =
      "data:application/octet-stream;base64," + absl::Base64Escape(file_.buffer);
  EXPECT_EQ(CountTriangles(Load().scene), 56);
}

TEST_F(LoadTest, UrisStayInTheFolderUnlessAllowedOut) {
  const std::string outside = folder_.Write("scene2/b.bin", file_.buffer);
  Load();
  std::filesystem::create_symlink(outside, folder_ / "scene/link.bin");
  for (const std::string& uri :
       Arguments{"../scene2/b.bin", "%2e%2e%2fscene2/b.bin", outside, "link.bin"}) {
    file_.json["buffers"][0]["uri"] = uri;
    options_.allow_outside_uris = false;
    EXPECT_THAT(Refusal(), HasSubstr("--allow-outside-uris"));
    options_.allow_outside_uris = true;
    EXPECT_EQ(Refusal(), "");
    const UploadedFiles files = {{"a.glb", std::make_shared<std::string>(file_.Glb())}};
    EXPECT_THAT(LoadUploadedScene("a.glb", files, options_).status().ToString(),
                HasSubstr("was not uploaded"));
  }
  ASSERT_EQ(mkfifo((folder_ / "scene/pipe").c_str(), 0600), 0);
  Set("/buffers/0/uri", "\"pipe\"");
  EXPECT_THAT(Refusal(), HasSubstr("is not a file"));
}

TEST_F(LoadTest, GoesOnWithoutATextureThatItCannotHave) {
  folder_.Write("scene/cut.png", EncodePng(*FormsScene().images[0]).substr(0, 45));
  for (const char* uri : {"gone.png", "cut.png"}) {
    file_.json["images"][0] = {{"uri", uri}};
    const LoadedScene loaded = Load();
    EXPECT_THAT(loaded.warnings, ElementsAre(HasSubstr(uri)));
    EXPECT_EQ(loaded.scene.materials[1].base_color_texture.image, -1);
  }
}

TEST_F(LoadTest, ReadsMaterialsAndLights) {
  Set("/materials/0", R"({"alphaMode": "BLEND", "doubleSided": true, "emissiveFactor": [1, 0.5, 0],
      "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 40},
        "KHR_materials_transmission": {"transmissionFactor": 0.8, "transmissionTexture": {"index": 0}},
        "KHR_materials_pbrSpecularGlossiness": {"diffuseFactor": [0.5, 2, 0, 0.25], "diffuseTexture": {
          "index": 0, "extensions": {"KHR_texture_transform":
            {"offset": [0, 1], "rotation": 1.57079632679, "scale": [0.5, 0.25], "texCoord": 1}}}}}})");
  Set("/extensions/KHR_lights_punctual/lights/0",
      R"({"type": "spot", "range": 3, "spot": {"innerConeAngle": 0.25, "outerConeAngle": 0.5}})");
  Set("/meshes/0/primitives/1/material", "null");
  nlohmann::json& attributes = file_.json["meshes"][0]["primitives"][1]["attributes"];
  attributes["COLOR_0"] = file_.AddAccessor(std::vector(4, glm::u8vec3(255, 0, 51)), "VEC3", 5121);
  file_.json["accessors"].back()["normalized"] = true;
  attributes["TEXCOORD_1"] = file_.AddAccessor(std::vector(4, glm::vec2(2, 3)), "VEC2");

  const Scene scene = Load().scene;
  const Material& material = scene.materials[0];
  EXPECT_EQ(material.base_color, glm::vec4(0.5, 1, 0, 0.25));
  EXPECT_EQ(material.emission_nits, glm::vec3(40, 20, 0));
  EXPECT_EQ(material.alpha_mode, AlphaMode::kBlend);
  EXPECT_TRUE(material.double_sided);
  EXPECT_FLOAT_EQ(material.transmission, 0.4f);
  EXPECT_EQ(material.base_color_texture.uv_set, 1);
  const glm::vec2 uv = material.base_color_texture.uv_transform * glm::vec3(1, 1, 1);
  EXPECT_LT(glm::distance(uv, glm::vec2(0.25, 0.5)), 1e-6);

  const Primitive& floor = scene.meshes[0]->primitives[1];
  EXPECT_EQ(scene.materials[floor.material].base_color, glm::vec4(1));
  EXPECT_EQ(floor.colors[3], glm::vec4(1, 0, 0.2f, 1));
  EXPECT_EQ(floor.uvs[1][3], glm::vec2(2, 3));

  const Light& light = scene.lights.at(0);
  EXPECT_EQ(light.name, "Spot");  // Its node's.
  EXPECT_EQ(glm::vec4(light.intensity, light.range_m, light.inner_cone_rad, light.outer_cone_rad),
            glm::vec4(1, 3, 0.25, 0.5));
}

TEST_F(LoadTest, ExtrasGiveLightsTheirSizesAndSwitchShadowsOff) {
  Set("/nodes/0/extras", R"({"remora": {"noShadow": true}})");
  Set("/nodes/1/extras", R"("someone else's")");
  const char* extras = "/extensions/KHR_lights_punctual/lights/0/extras";
  Set(extras, R"({"remora": {"shape": "rectangle", "width": 2, "height": 3, "radius": 4,
      "angularDiameter": 0.5, "noShadow": true, "baked": true, "muted": true}})");
  options_.unit_scale = 0.5;
  const Scene scene = Load().scene;
  EXPECT_TRUE(scene.instances[0].no_shadow);
  const Light& light = scene.hidden_lights.at(0);
  EXPECT_EQ(light.type, LightType::kRectangle);
  EXPECT_EQ(glm::vec4(light.width_m, light.height_m, light.radius_m, light.angular_diameter_rad),
            glm::vec4(1, 1.5, 2, 0.5));
  EXPECT_TRUE(light.no_shadow && light.baked && light.muted);

  Set(extras, R"({"remora": {"shape": "star"}})");
  EXPECT_THAT(Refusal(), HasSubstr("extras.remora.shape is \"star\", not rectangle"));
}

TEST_F(LoadTest, GlossChangesNeitherTheFingerprintNorTheNumbersOfOtherTextures) {
  const Scene matte = Load().scene;
  folder_.Write("scene/gloss.png", EncodePng({1, 1, {9, 60, 255, 200}}));
  Set("/images/-", R"({"uri": "gloss.png"})");
  file_.json["textures"].push_back({{"source", file_.json["images"].size() - 1}});
  const nlohmann::json texture = {{"index", file_.json["textures"].size() - 1}};
  nlohmann::json& materials = file_.json["materials"];
  materials[0]["pbrMetallicRoughness"].update(
      {{"metallicFactor", 0.25}, {"roughnessFactor", 7}, {"metallicRoughnessTexture", texture}});
  materials[1]["pbrMetallicRoughness"].erase("metallicFactor");
  materials[1]["pbrMetallicRoughness"]["roughnessFactor"] = 0.5;

  Scene scene = Load().scene;
  EXPECT_EQ(SceneFingerprint(scene), SceneFingerprint(matte));
  EXPECT_EQ(scene.materials[1].base_color_texture, matte.materials[1].base_color_texture);
  EXPECT_EQ(scene.materials[0].metallic_roughness_texture.image, matte.images.size());
  EXPECT_EQ(scene.materials[0].metallic, 0.25f);
  EXPECT_EQ(scene.materials[0].roughness, 1);
  EXPECT_EQ(scene.materials[1].metallic, 1);
  EXPECT_EQ(scene.materials[1].roughness, 0.5f);

  materials[0]["extensions"]["KHR_materials_pbrSpecularGlossiness"] = {
      {"glossinessFactor", 0.5}, {"specularGlossinessTexture", texture}};
  materials[2]["extensions"]["KHR_materials_pbrSpecularGlossiness"] = {{"glossinessFactor", 0.75}};
  scene = Load().scene;
  EXPECT_EQ(scene.materials[0].metallic, 0);
  EXPECT_EQ(scene.materials[0].roughness, 1);
  EXPECT_EQ(scene.images[scene.materials[0].metallic_roughness_texture.image]->rgba[1], 155);
  EXPECT_EQ(scene.materials[2].roughness, 0.25f);
}

TEST_F(LoadTest, AMeshScaledFlatStaysAndOneScaledToNothingGoes) {
  Set("/nodes/1/scale", "[1, 0, 1]");
  Set("/nodes/2/scale", "[0, 0, 0]");
  const Scene scene = Load().scene;
  ASSERT_EQ(scene.instances.size(), 3);
  EXPECT_GT(glm::determinant(scene.instances[1].to_world), 0);
}

TEST_F(LoadTest, ScalesAsTheFlagsAsk) {
  Set("/extensions/KHR_lights_punctual/lights/0/range", "8");
  options_ = {
      .unit_scale = 0.5, .light_scale = 0.1f, .emissive_scale = 2, .baked_lights = {"Spot"}};
  const Scene scene = Load().scene;
  EXPECT_EQ(SceneBounds(scene).high_m, glm::dvec3(0.5));
  EXPECT_EQ(scene.nodes[1].transform.translation_m, glm::dvec3(0.125, 0, 0.125));
  EXPECT_EQ(scene.cameras.at(0).position_m, glm::dvec3(0, 0.25, 0.45));
  EXPECT_EQ(scene.lights[0].position_m, glm::dvec3(0.25, 0.45, -0.25));
  EXPECT_EQ(scene.lights[0].range_m, 4);
  EXPECT_EQ(scene.lights[0].intensity, 5);
  EXPECT_TRUE(scene.lights[0].baked);
  EXPECT_EQ(scene.materials[2].emission_nits, glm::vec3(200, 240, 280));

  options_ = {.baked_lights = {"spot"}};
  EXPECT_THAT(Refusal(), HasSubstr("did you mean \"Spot\"?"));
  options_ = {.unit_scale = NAN};
  EXPECT_THAT(Refusal(), HasSubstr("--unit-scale"));
  options_ = {.sky_nits = glm::vec3(1, -1, 1)};
  EXPECT_THAT(Refusal(), HasSubstr("--sky"));
}

TEST_F(LoadTest, AnUnlitRoomInMillimetresGetsDaylightAndAWarning) {
  Scene room;
  AddObject(room, "Room",
            {Box({0, 0, 0}, {4000, 2500, 3000}, AddMaterial(room, "", glm::vec3(1)))});
  file_ = GltfFile(room);
  const LoadedScene daylit = Load();
  EXPECT_THAT(daylit.warnings, ElementsAre(HasSubstr("daylight"), HasSubstr("--unit-scale 0.001")));
  EXPECT_EQ(daylit.scene.lights.size(), 1);

  options_ = {.sky_nits = glm::vec3(0), .unit_scale = 0.001};
  const LoadedScene dark = Load();
  EXPECT_THAT(dark.warnings, IsEmpty());
  EXPECT_THAT(dark.scene.lights, IsEmpty());
}

TEST(Hierarchy, AnyAffineMatrixSurvivesBeingTakenApart) {
  const glm::dmat3 matrices[] = {{1, 2, 3, -1, 0.5, 2, 0.3, 4, -2},
                                 {-1, 0, 0, 0, 1, 0, 0, 0, 1},
                                 {0, 0, 0, 0, 0, 2, 1, 1, 0},
                                 {0, 3, 0, 0, 0, 0, 1, 0, 0},
                                 glm::dmat3(0)};
  for (const glm::dmat3& m : matrices) {
    const glm::dmat4 again = ToMatrix(ToTransform(glm::dmat4(m)));
    for (int i = 0; i < 3; ++i) EXPECT_LT(glm::distance(glm::dvec3(again[i]), m[i]), 1e-12);
  }
}

TEST(BuiltInScene, HasWhatTheDocsNameAndHonoursTheFlags) {
  const LoadedScene loaded = LoadScene("", {.sky_nits = glm::vec3(7)}).value();
  EXPECT_THAT(loaded.warnings, IsEmpty());
  EXPECT_EQ(loaded.scene.cameras.at(0).name, "CameraMain");
  EXPECT_THAT(loaded.scene.nodes, testing::Contains(testing::Field(&Node::name, "Door")));
  EXPECT_THAT(loaded.scene.lights, ElementsAre(testing::Field(&Light::name, "Sun"),
                                               testing::Field(&Light::name, "Lamp")));
  EXPECT_EQ(loaded.scene.sky.radiance_nits, glm::vec3(7));
}

TEST(ReferenceScenes, Load) {
  const auto path = ReferenceScene("sponza");
  if (!path) GTEST_SKIP() << "the reference scenes are not at hand";
  const LoadedScene loaded = LoadScene(*path).value();
  EXPECT_THAT(loaded.warnings, IsEmpty());
  EXPECT_NEAR(CountTriangles(loaded.scene), 262087, 100);  // Less any of no area.
}

}  // namespace
}  // namespace remora::test
