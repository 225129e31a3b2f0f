// The renderer against closed forms, from baked files, under the validation layer.
#include "client/preview/renderer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <set>

#include "client/conversions.h"
#include "client/preview/scene_loader.h"
#include "client/preview/still.h"
#include "server/scene/shapes.h"
#include "tests/client/baked_scene.h"
#include "tests/support/server_process.h"

namespace remora {
namespace {

using glm::dvec2;
using preview::SurfacePoint;
using preview::ViewMode;

constexpr ivec2 kTestSize(64, 48);
constexpr float kPiF = std::numbers::pi_v<float>;

// The cache of all these tests has light only on the floor y = 0 where x < 0, and in the air there.
constexpr vec3 kFloorLux(200, 100, 50);
constexpr vec3 kAirLux(7);

std::vector<KeyedCell> HalfAFloorOfCells() {
  std::vector<KeyedCell> cells;
  for (int x = -8; x < 0; ++x) {
    for (int z = -8; z <= 8; ++z) {
      cells.push_back(test::EvenCell({x, 0, z}, 3, RemoraFacing({0, 1, 0}), kFloorLux));
      cells.push_back(test::EvenCell({x, 1, z}, 4, kRemoraAir, kAirLux));
    }
  }
  return cells;
}

Primitive FloorQuad(int material, float half_m = 4, float y = 0) {
  return Quad({-half_m, y, half_m}, {2 * half_m, 0, 0}, {0, 0, -2 * half_m}, material);
}

Scene FloorScene(const Transform& transform = {}) {
  Scene scene;
  AddObject(scene, "Floor", {FloorQuad(AddMaterial(scene, "Grey", vec3(0.5f)))}, transform);
  return scene;
}

class RendererTest : public testing::Test {
 protected:
  struct Rig {
    test::TemporaryFolder folder;
    std::unique_ptr<gpu::Gpu> gpu;
    std::unique_ptr<Client> client;
    std::unique_ptr<preview::Renderer> renderer;
  };

  static absl::StatusOr<Client> Bake(const Scene& scene) {
    const std::string path = rig->folder / "baked";
    REMORA_PREVIEW_TRY(
        test::WriteBakedScene(scene, HalfAFloorOfCells(), {.origin_m = dvec3(-0.01)}, path));
    return ToAbsl(Client::Open({.baked_file = path.c_str(), .table_slots = 1 << 14}));
  }

  static absl::Status CreateRig() {
    gpu::GpuOptions options = preview::Renderer::GpuNeeds();
    options.validate = true;
    REMORA_GET(rig->gpu, gpu::Gpu::Create(options));
    absl::StatusOr<Client> client = Bake(FloorScene());
    REMORA_PREVIEW_TRY(client.status());
    rig->client = std::make_unique<Client>(*std::move(client));
    // A coarse view, to match the coarse cells.
    REMORA_PREVIEW_TRY(ToAbsl(rig->client->SetView(preview::ViewOf({.position_m = {0, 9, 0}}))));
    REMORA_PREVIEW_TRY(ToAbsl(rig->client->Wait(test::kHangTimeoutS)));
    REMORA_GET(rig->renderer, preview::Renderer::Create(*rig->gpu, *rig->client));
    REMORA_PREVIEW_TRY(rig->renderer->TakeLight().status());
    return rig->renderer->Resize(kTestSize);
  }

  static void SetUpTestSuite() {
    rig = std::make_unique<Rig>();
    ASSERT_EQ(CreateRig(), absl::OkStatus());
  }
  static void TearDownTestSuite() { rig.reset(); }
  void TearDown() override { EXPECT_EQ(rig->gpu->validation_errors(), 0); }

  absl::Status Draw(const Scene& scene, int samples = 1) {
    absl::StatusOr<Client> client = Bake(scene);
    REMORA_PREVIEW_TRY(client.status());
    std::shared_ptr<const preview::RenderScene> render_scene;
    REMORA_GET(render_scene, preview::LoadRenderScene(*client, 0));
    REMORA_PREVIEW_TRY(rig->renderer->SetScene(render_scene));
    REMORA_PREVIEW_TRY(rig->renderer->DrawStill(shot_, samples));
    REMORA_GET(light_, rig->renderer->ReadLight());
    REMORA_GET(surfaces_, rig->renderer->ReadSurfaces());
    return absl::OkStatus();
  }

  // Checks the red of each pixel for which `expected` is not negative. There must be some.
  void ExpectPixels(const std::function<double(dvec3 position_m)>& expected, double relative,
                    double absolute = 1e-3) {
    int checked = 0;
    for (size_t i = 0; i < light_.texels.size(); ++i) {
      const dvec3 p = surfaces_.texels[i].position_m;
      const double value = expected(p);
      if (surfaces_.texels[i].normal == vec3(0) || value < 0) continue;
      ASSERT_NEAR(light_.texels[i].r, value, relative * value + absolute)
          << "at " << p.x << ", " << p.y << ", " << p.z;
      ++checked;
    }
    EXPECT_GT(checked, 30);
  }

  static inline std::unique_ptr<Rig> rig;
  // Direct light in lux, from above.
  preview::Shot shot_{.camera = {.position_m = {0, 4, 0}, .forward = {0, -1, 0}, .up = {0, 0, -1}},
                      .appearance = {.view = ViewMode::kLux, .indirect = false, .matte = true},
                      .physical = true};
  preview::FloatImage light_;
  preview::Raster<SurfacePoint> surfaces_;
};

double PointLux(dvec3 light_m, double candela, dvec3 floor_m) {
  return candela * (light_m.y - floor_m.y) / std::pow(distance(light_m, floor_m), 3);
}

TEST_F(RendererTest, PointLightFollowsTheInverseSquareLawNearAndFarFromTheOrigin) {
  for (const dvec3 origin_m : {dvec3(0), dvec3(7000.3, 500, -6000.7)}) {
    Scene scene = FloorScene({.translation_m = origin_m});
    const dvec3 lamp_m = origin_m + dvec3(0.3, 0.5, 0.2);
    AddPointLight(scene, "Lamp", lamp_m, 100);
    shot_.camera.position_m = origin_m + dvec3(0, 4, 0);
    ASSERT_EQ(Draw(scene), absl::OkStatus());
    ExpectPixels([&](dvec3 p) { return PointLux(lamp_m, 100, p); }, 0.005);
  }
}

TEST_F(RendererTest, SpotLightHasItsConeItsRangeAndAShadow) {
  Scene scene = FloorScene();
  AddObject(scene, "Card", {Quad({0, 1, 2}, {2, 0, 0}, {0, 0, -4}, 0)});
  Light& spot = AddPointLight(scene, "Spot", {0, 2, 0}, 100);
  spot.type = LightType::kSpot;
  spot.direction = {0, -1, 0};
  spot.inner_cone_rad = 0.3f;
  spot.outer_cone_rad = 0.7f;
  spot.range_m = 3;
  shot_.camera = {.position_m = {0, 0.9, 3}, .forward = normalize(dvec3(0, -0.6, -1))};
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  ExpectPixels(
      [&](dvec3 p) {
        if (p.y > 0.5 || std::abs(p.x) < 0.03) return -1.0;
        if (p.x > 0) return 0.0;
        const double d = distance(p, spot.position_m);
        const double cone =
            clamp((2 / d - std::cos(0.7)) / (std::cos(0.3) - std::cos(0.7)), 0., 1.);
        return PointLux(spot.position_m, 100, p) * cone * cone * max(1 - std::pow(d / 3, 4), 0.0);
      },
      0.01);
}

TEST_F(RendererTest, SunIsStoppedByWhatIsOpaqueAndPassesHolesAndGlass) {
  Scene scene = FloorScene();
  AddSun(scene, "Sun", {0, -1, 0}, 1000);
  // Strips above the camera: opaque, cut away, and two panes that each pass half.
  for (const char* name : {"Opaque", "Hole", "Glass"}) AddMaterial(scene, name, vec3(1));
  scene.materials[2].alpha_mode = AlphaMode::kMask;
  scene.materials[2].base_color.a = 0.2f;
  scene.materials[3].transmission = 0.5f;
  AddObject(scene, "Roof",
            {Quad({-2, 5, 4}, {1, 0, 0}, {0, 0, -8}, 1), Quad({-1, 5, 4}, {1, 0, 0}, {0, 0, -8}, 2),
             Quad({0, 5, 4}, {1, 0, 0}, {0, 0, -8}, 3), Box({1, 5, -4}, {2, 5.1, 4}, 3)});
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  ExpectPixels(
      [](dvec3 p) {
        constexpr std::array kLux = {1000.0, 0.0, 1000.0, 500.0, 250.0, 1000.0};
        return std::abs(p.x - std::round(p.x)) < 0.04 ? -1 : kLux.at(static_cast<size_t>(p.x + 3));
      },
      0.02);
}

TEST_F(RendererTest, NoLightLeaksIntoASealedRoomOfSingleSheets) {
  Scene scene = FloorScene();
  AddObject(scene, "Room", {Inverted(Box({-1, 0.001, -1}, {1, 2, 1}, 0))});
  AddSun(scene, "Sun", normalize(vec3(0.5f, -0.6f, 0.3f)), 1e5f);
  AddPointLight(scene, "Lamp", {-1.5, 2.6, -1.4}, 1e4f);
  for (const dvec3 forward : {dvec3(1, 0.8, 1), dvec3(-1, -0.8, -1), dvec3(1, 0.1, -1)}) {
    shot_.camera = {
        .position_m = {0, 1, 0}, .forward = normalize(forward), .vertical_fov_rad = 1.8};
    ASSERT_EQ(Draw(scene, 4), absl::OkStatus());
    ExpectPixels([](dvec3) { return 0; }, 0);
  }
}

TEST_F(RendererTest, AMovedNodeTakesItsShadowAlong) {
  for (const double x : {-1.0, 1.0}) {
    Scene scene = FloorScene();
    AddSun(scene, "Sun", {0, -1, 0}, 1000);
    AddObject(scene, "Card", {FloorQuad(0, 0.8f, 5)}, {.translation_m = {x, 0, 0}});
    ASSERT_EQ(Draw(scene), absl::OkStatus());
    ExpectPixels([&](dvec3 p) { return distance(p, {x, 0, 0}) < 0.7 ? 0 : -1; }, 0);
    ExpectPixels([&](dvec3 p) { return p.x * x < 0 ? 1000 : -1; }, 0.002);
  }
}

TEST_F(RendererTest, AThousandLightsAllShineButBakedOnesAreLeftToTheCache) {
  Scene scene = FloorScene();
  for (int i = 0; i < 1000; ++i) AddPointLight(scene, "Lamp", {0, 1 + i % 2, 0}, 0.1f);
  AddPointLight(scene, "Baked", {0, 1, 0}, 1000).baked = true;
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  EXPECT_GT(rig->renderer->unshadowed_lights(), 0);
  ExpectPixels(
      [](dvec3 p) {
        return PointLux({0, 1, 0}, 50, p) + PointLux({0, 2, 0}, 50, p);
      },
      0.005);
}

TEST_F(RendererTest, GeometricNormalIsTheTrianglesAndFacesTheEyeWhileOnlyTheFrontEmits) {
  const dvec3 origin_m(-8000.1, 30, 7000.2);
  for (const double mirror : {1, -1}) {
    for (const double side : {1, -1}) {
      Scene scene;
      Primitive slope =
          Quad({-1, -1, 1}, {2, 2, 0}, {0, 0, -2}, AddMaterial(scene, "Glow", vec3(0), vec3(30)));
      slope.normals.assign(slope.positions.size(), {0, 1, 0});
      AddObject(scene, "Slope", {slope}, {.translation_m = origin_m, .scale = {2 * mirror, 1, 1}});
      shot_.camera.position_m = origin_m + dvec3(0, 4 * side, 0);
      shot_.camera.forward = {0, -side, 0};
      shot_.appearance.view = ViewMode::kLit;
      ASSERT_EQ(Draw(scene), absl::OkStatus());
      ExpectPixels([&](dvec3) { return side > 0 ? 30 : 0; }, 0.002);
      const dvec3 normal = side * normalize(dvec3(-mirror, 2, 0));
      for (const SurfacePoint& point : surfaces_.texels) {
        if (point.object == preview::kSkyObject) continue;
        ASSERT_LT(distance(dvec3(point.normal), normal), 1e-3);
        ASSERT_NEAR(dot(point.position_m - origin_m, normal), 0, 1e-3);
      }
    }
  }
}

TEST_F(RendererTest, NormalMapTiltsTowardsRightAndUpInItsImageAlsoWhenMirrored) {
  for (const double mirror : {1, -1}) {
    Scene scene;
    Primitive floor = FloorQuad(AddMaterial(scene, "Bumpy", vec3(1)));
    // The image's right is +x and its top is -z.
    for (size_t i = 0; i < floor.positions.size(); ++i) {
      floor.uvs[0][i] = {floor.positions[i].x, floor.positions[i].z};
    }
    AddObject(scene, "Floor", {floor}, {.scale = {mirror, 1, 1}});
    scene.images.push_back(std::make_shared<Image>(Image{1, 1, {191, 170, 230, 255}}));
    scene.materials[0].normal_texture.image = 0;
    const dvec3 to_sun = normalize(dvec3(0.6, 1, -0.9));
    AddSun(scene, "Sun", -to_sun, 1000);
    ASSERT_EQ(Draw(scene), absl::OkStatus());
    const dvec3 bump = normalize(dvec3(191, 170, 230) / 127.5 - 1.0);
    ExpectPixels([&](dvec3) { return 1000 * dot(dvec3(mirror * bump.x, bump.z, -bump.y), to_sun); },
                 0.01);
  }
}

TEST_F(RendererTest, DistantTexturesAverageInLinearLight) {
  Scene scene = FloorScene();
  Image checks{64, 64};
  for (int i = 0; i < 64 * 64; ++i) {
    const uint8_t grey = (i + i / 64) % 2 == 0 ? 255 : 0;
    checks.rgba.insert(checks.rgba.end(), {grey, grey, grey, 255});
  }
  scene.images.push_back(std::make_shared<Image>(checks));
  scene.materials[0].base_color_texture = {.image = 0, .uv_transform = glm::mat3x2(9.1f)};
  AddSun(scene, "Sun", {0, -1, 0}, 1000);
  shot_.appearance.view = ViewMode::kLit;
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  ExpectPixels([](dvec3) { return 0.5 * 0.5 / kPiF * 1000; }, 0.03);
}

TEST_F(RendererTest, BlendedSurfacesCoverTheirShareOfTheSky) {
  Scene scene = FloorScene();
  scene.materials[0].alpha_mode = AlphaMode::kBlend;
  scene.materials[0].base_color.a = 0.25f;
  scene.sky.radiance_nits = vec3(400);
  shot_.appearance.view = ViewMode::kLit;
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  EXPECT_NEAR(light_.at(30, 20).r, 300, 1);
}

TEST_F(RendererTest, ThePanoramaTurnsCounterClockwiseFromAbove) {
  Scene scene = FloorScene();
  Panorama panorama{16, 8, std::vector(16L * 8, vec3(10))};
  for (int i = 0; i < 16; ++i) panorama.texels[16 * (i / 2) + 11 + i % 2] = vec3(1000);  // At +x.
  scene.sky = {vec3(1), std::make_shared<Panorama>(panorama)};
  shot_.appearance.view = ViewMode::kLit;
  shot_.camera = {.position_m = {0, 4, 0}, .forward = {0, 0, -1}};
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  EXPECT_NEAR(light_.at(32, 20).r, 10, 0.1);

  auto turned = std::make_shared<preview::RenderScene>(*rig->renderer->scene());
  turned->panorama_rotation_rad = kPiF / 2;
  ASSERT_EQ(rig->renderer->SetScene(turned), absl::OkStatus());
  ASSERT_EQ(rig->renderer->Draw(shot_), absl::OkStatus());
  EXPECT_NEAR(rig->renderer->ReadLight()->at(32, 20).r, 1000, 2);
}

TEST_F(RendererTest, SmallChangesLeaveLargeGeometryWhereItIsInFewBatches) {
  const auto make = [](size_t vertices) {
    return std::make_shared<const preview::Geometry>(
        preview::Geometry{std::vector<preview::Vertex>(vertices), {0, 1, 2}});
  };
  preview::GeometryStore store(*rig->gpu);
  std::vector all{make(50000), make(30), make(30)};
  ASSERT_EQ(store.Add(all), absl::OkStatus());
  const uint64_t first_bytes = store.uploaded_bytes();
  for (int frame = 0; frame < 100; ++frame) {
    all[1] = make(30);
    all.push_back(make(30));
    ASSERT_EQ(store.Add(all), absl::OkStatus());
  }
  EXPECT_LT(store.uploaded_bytes() - first_bytes, first_bytes / 2);
  std::set<const void*> batches;
  for (const auto& geometry : all) batches.insert(store.at(*geometry).batch.get());
  EXPECT_LE(batches.size(), 8);

  const std::weak_ptr large = store.at(*all[0]).batch;
  all[0] = make(3);
  ASSERT_EQ(store.Add(all), absl::OkStatus());
  EXPECT_TRUE(large.expired());
}

TEST_F(RendererTest, ShadesWithTheCacheAndPaintsMissesRed) {
  const auto on_lit_half = [](double value) {
    return [value](dvec3 p) { return p.x < -0.5 ? value : -1; };
  };
  shot_.appearance = {.view = ViewMode::kIrradiance};
  ASSERT_EQ(Draw(FloorScene()), absl::OkStatus());
  ExpectPixels(on_lit_half(kFloorLux.r), 0.02);
  shot_.appearance = {.view = ViewMode::kLit, .matte = true};
  ASSERT_EQ(Draw(FloorScene()), absl::OkStatus());
  ExpectPixels(on_lit_half(0.5 / kPiF * kFloorLux.r), 0.02);

  shot_.appearance = {.view = ViewMode::kMisses};
  shot_.physical = false;
  ASSERT_EQ(Draw(FloorScene()), absl::OkStatus());
  const preview::Bitmap picture = *rig->renderer->ReadDisplay();
  EXPECT_EQ(light_.at(10, 20).a, 0);
  EXPECT_EQ(picture.at(10, 20).r, picture.at(10, 20).g);
  EXPECT_EQ(light_.at(54, 20).a, 1);
  EXPECT_EQ(ivec3(picture.at(54, 20)), ivec3(255, 0, 0));
}

TEST_F(RendererTest, AirCellsLightThePropWhichCastsAShadowThatAMeterReads) {
  Scene scene = FloorScene();
  AddSun(scene, "Sun", normalize(vec3(1, -1, 0)), 1000);
  shot_.prop = {{-1.5, 1, 0}, 0.3};
  shot_.meters = {{{-0.5, 0, 0}, {0, 1, 0}}, {{-1, 0, 1}, {0, 1, 0}}};
  shot_.appearance = {.view = ViewMode::kIrradiance};
  shot_.camera.position_m.x = -1.5;
  shot_.camera.vertical_fov_rad = 0.5;
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  ExpectPixels([](dvec3 p) { return p.y > 0.5 ? kAirLux.r : -1; }, 0.02);
  EXPECT_EQ(rig->renderer->Pick(kTestSize / 2)->object, preview::kPropObject);

  const auto meters = rig->renderer->meters();
  ASSERT_EQ(meters.size(), 2);
  EXPECT_EQ(meters[0].direct_lux.g, 0);
  EXPECT_NEAR(meters[1].direct_lux.g, 1000 / std::numbers::sqrt2, 1);
  EXPECT_NEAR(meters[1].cached_lux.g, kFloorLux.g, 2);
}

// Looks at the lit half of the floor, from straight above down to a grazing angle.
const preview::Camera kSlantedCamera{
    .position_m = {-2, 0.5, 3}, .forward = normalize(dvec3(0, -1, -1)), .vertical_fov_rad = 1.6};

TEST_F(RendererTest, WhiteMaterialsVanishInEvenLight) {
  shot_.camera = kSlantedCamera;
  shot_.appearance = {};
  for (const float metallic : {0.0f, 0.5f, 1.0f}) {
    for (const float roughness : {0.0f, 0.4f, 1.0f}) {
      Scene scene;
      AddObject(scene, "Floor", {FloorQuad(AddMaterial(scene, "White", vec3(1)))});
      scene.sky.radiance_nits = kFloorLux / kPiF;
      scene.materials[0].metallic = metallic;
      scene.materials[0].roughness = roughness;
      scene.materials[0].transmission = metallic == 0.5f ? 0.7f : 0;
      ASSERT_EQ(Draw(scene), absl::OkStatus());
      SCOPED_TRACE(testing::Message() << metallic << ", " << roughness);
      // Glass has no place in `surfaces_`.
      ASSERT_NEAR(light_.at(32, 10).r, kFloorLux.r / kPiF, 1);
      if (metallic == 0.5f) continue;
      ExpectPixels([](dvec3 p) { return std::abs(p.x + 2) < 1 ? kFloorLux.r / kPiF : -1; }, 0.02);
    }
  }
}

TEST_F(RendererTest, APolishedBlackFloorReflectsFresnelsShare) {
  Scene scene;
  AddObject(scene, "Floor", {FloorQuad(AddMaterial(scene, "Black", vec3(0)))});
  scene.materials[0].roughness = 0;
  shot_.camera = kSlantedCamera;
  shot_.appearance = {};
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  ExpectPixels(
      [](dvec3 p) {
        const double cosine = normalize(kSlantedCamera.position_m - p).y;
        const double fresnel = 0.04 + 0.96 * std::pow(1 - cosine, 5);
        return std::abs(p.x + 2) < 1 ? fresnel * kFloorLux.r / kPiF : -1;
      },
      0.03);
}

// The BRDF of glTF's appendix B times the cosine, for a white metal floor.
double Ggx(double roughness, dvec3 to_eye, dvec3 to_light) {
  const double a2 = std::pow(roughness, 4);
  const double h = normalize(to_eye + to_light).y;
  const auto smith = [&](double cosine) { return std::sqrt(a2 + (1 - a2) * cosine * cosine); };
  return a2 / (kPiF * std::pow(h * h * (a2 - 1) + 1, 2)) * 0.5 * to_light.y /
         (to_light.y * smith(to_eye.y) + to_eye.y * smith(to_light.y));
}

Scene MetalFloorScene(float roughness) {
  Scene scene;
  AddObject(scene, "Floor", {FloorQuad(AddMaterial(scene, "Metal", vec3(1)))});
  scene.materials[0].metallic = 1;
  scene.materials[0].roughness = roughness;
  return scene;
}

TEST_F(RendererTest, AHighlightIsGgxWithRoughnessFromTheTexturesGreen) {
  Scene scene = MetalFloorScene(0.5f);
  scene.images.push_back(std::make_shared<Image>(Image{1, 1, {0, 128, 255, 255}}));
  scene.materials[0].metallic_roughness_texture.image = 0;
  const dvec3 to_sun = normalize(dvec3(0.2, 1, -0.1));
  AddSun(scene, "Sun", -to_sun, 1000);
  shot_.appearance = {.indirect = false};
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  // At this roughness, less than 1% of the light scatters twice.
  ExpectPixels(
      [&](dvec3 p) {
        return 1000 * Ggx(0.5 * 128 / 255, normalize(shot_.camera.position_m - p), to_sun);
      },
      0.015);
}

TEST_F(RendererTest, RoughMetalGivesBackAllOfTheSunsLight) {
  // Head on, the first scattering has an albedo of 1 - ln 2, which is made up to 1.
  Scene scene = MetalFloorScene(1);
  const dvec3 to_sun = normalize(dvec3(1, 1, 0));
  AddSun(scene, "Sun", -to_sun, 1000);
  shot_.camera.vertical_fov_rad = 0.1;
  shot_.appearance = {.indirect = false};
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  ExpectPixels(
      [&](dvec3) {
        return 1000 * Ggx(1, {0, 1, 0}, to_sun) / (1 - std::numbers::ln2);
      },
      0.02);
}

TEST_F(RendererTest, AMirrorShowsALampAtItsOwnSizeAndRadiance) {
  shot_.appearance = {.indirect = false};
  for (const LightType type : {LightType::kPoint, LightType::kRectangle}) {
    Scene scene = MetalFloorScene(0);
    Light& lamp = AddPointLight(scene, "Lamp", {0, 12, 0}, 100);
    lamp.type = type;
    lamp.direction = {0, -1, 0};
    lamp.radius_m = 2;
    lamp.width_m = 8;
    lamp.height_m = 4;
    ASSERT_EQ(Draw(scene), absl::OkStatus());
    // Its image is four times as far from the eye as the floor is.
    const bool is_round = type == LightType::kPoint;
    const auto size = [&](dvec3 p) {
      return is_round ? length(p) / 0.5 : std::max(std::abs(p.x), std::abs(p.z) / 0.5);
    };
    const double nits = 100 / (is_round ? 4 * kPiF : 32);
    ExpectPixels([&](dvec3 p) { return size(p) < 0.6 ? nits : -1; }, 0.03);
    ExpectPixels([&](dvec3 p) { return size(p) > 1.5 ? 0 : -1; }, 0, 0.01 * nits);
  }
}

TEST_F(RendererTest, ARectangleLightsOneSideAlsoCloseUpAndAcrossTheHorizon) {
  Scene scene = FloorScene();
  Light& panel = AddPointLight(scene, "Panel", {0, 0.2, 0}, 100);
  panel.type = LightType::kRectangle;
  panel.direction = {1, 0, 0};
  panel.width_m = 2;
  panel.height_m = 1;
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  // The sum over 40 x 40 parts of what is above the floor.
  const auto lux = [](dvec3 p) {
    double sum = 0;
    for (int i = 0; i < 1600; ++i) {
      const dvec2 u = (dvec2(ivec2(i % 40, i / 40)) + 0.5) / 40.0;
      const dvec3 to = dvec3(0, 0.7 * u.y, 2 * u.x - 1) - p;
      sum += 100 * 0.7 / 1600 * to.y * p.x / std::pow(dot(to, to), 2);
    }
    return sum;
  };
  ExpectPixels([&](dvec3 p) { return p.x > 0.15 ? lux(p) : (p.x < 0 ? 0 : -1); }, 0.01);
}

TEST_F(RendererTest, APenumbraHasTheShareOfTheLightThatIsSeen) {
  // A card over x > 0, above the camera, makes a penumbra from x = -1 to 1.
  for (const LightType type : {LightType::kDirectional, LightType::kPoint, LightType::kRectangle}) {
    Scene scene = FloorScene();
    AddObject(scene, "Card", {Quad({0, 5, 9}, {9, 0, 0}, {0, 0, -18}, 0)});
    AddObject(scene, "Ground", {FloorQuad(0, 9, -0.01f)});
    const bool is_sun = type == LightType::kDirectional;
    Light& light = AddPointLight(scene, "Light", {0, 10, 0}, is_sun ? 100 : 1e4f);
    light.type = type;
    light.direction = {0, -1, 0};
    light.radius_m = 1;
    light.angular_diameter_rad = 0.4f;
    light.width_m = 2;
    ASSERT_EQ(Draw(scene, 8), absl::OkStatus());
    ExpectPixels(
        [&](dvec3 p) {
          const double x = clamp(p.x, -1.0, 1.0);
          const double disc = (std::acos(x) - x * std::sqrt(1 - x * x)) / kPiF;
          const double unshadowed = is_sun ? 100 : PointLux(light.position_m, 1e4, p);
          if (length(p) > 1.4) return -1.0;
          return unshadowed * (type == LightType::kRectangle ? 0.5 - x / 2 : disc);
        },
        0, 7);
  }
}

TEST_F(RendererTest, SoftShadowsKeepLightOutOfASealedRoom) {
  Scene scene = FloorScene();
  AddObject(scene, "Room", {Inverted(Box({-1, 0.001, -1}, {1, 2, 1}, 0))});
  AddSun(scene, "Sun", normalize(vec3(0.5f, -0.6f, 0.3f)), 1e5f).angular_diameter_rad = 0.05f;
  AddPointLight(scene, "Lamp", {-1.5, 2.6, -1.4}, 1e4f).radius_m = 0.2f;
  for (const dvec3 forward : {dvec3(1, 0.8, 1), dvec3(-1, -0.8, -1), dvec3(1, 0.1, -1)}) {
    shot_.camera = {
        .position_m = {0, 1, 0}, .forward = normalize(forward), .vertical_fov_rad = 1.8};
    ASSERT_EQ(Draw(scene, 4), absl::OkStatus());
    ExpectPixels([](dvec3) { return 0; }, 0);
  }
}

TEST_F(RendererTest, ALightOrANodeMayCastNoShadow) {
  for (const bool by_light : {true, false}) {
    Scene scene = FloorScene();
    AddSun(scene, "Sun", {0, -1, 0}, 1000).no_shadow = by_light;
    AddObject(scene, "Roof", {FloorQuad(0, 4, 5)});
    scene.nodes.back().no_shadow = !by_light;
    ASSERT_EQ(Draw(scene), absl::OkStatus());
    ExpectPixels([](dvec3) { return 1000; }, 0.002);
    EXPECT_EQ(rig->renderer->unshadowed_lights(), 0);
  }
}

TEST_F(RendererTest, GlassTintsItsShadowAndWhatIsBehindItAndMetalPassesNothing) {
  constexpr vec3 kTint(0.75f, 0.25f, 0.5f);
  for (const float metallic : {0.0f, 1.0f}) {
    Scene scene = FloorScene();
    AddSun(scene, "Sun", {0, -1, 0}, 1000);
    AddObject(scene, "Pane", {FloorQuad(AddMaterial(scene, "Glass", kTint), 4, 5)});
    scene.materials[1].transmission = 1;
    scene.materials[1].metallic = metallic;
    scene.sky.radiance_nits = vec3(1000);
    shot_.camera.forward = {0, -1, 0};
    shot_.appearance = {.view = ViewMode::kLux, .indirect = false};
    ASSERT_EQ(Draw(scene), absl::OkStatus());
    EXPECT_LT(distance(vec3(light_.at(32, 24)), 1000 * (1 - metallic) * kTint), 5);

    scene.lights.clear();
    shot_.camera.forward = {0, 1, 0};
    shot_.appearance.view = ViewMode::kLit;
    scene.materials[1].roughness = 0;
    ASSERT_EQ(Draw(scene), absl::OkStatus());
    EXPECT_LT(distance(vec3(light_.at(32, 24)), 960 * (1 - metallic) * kTint), 5);
  }
}

TEST_F(RendererTest, AWipeShowsTheHeldPictureOnTheLeftAtThePresentExposure) {
  Scene scene = FloorScene();
  shot_.camera.forward = {0, 1, 0};
  shot_.physical = false;
  shot_.appearance = {.tone_map = preview::ToneMap::kLinear, .ev100 = 3};
  scene.sky.radiance_nits = vec3(4);
  ASSERT_EQ(Draw(scene, 3), absl::OkStatus());
  ASSERT_EQ(rig->renderer->HoldPicture(), absl::OkStatus());

  // At this exposure 4 cd/m² are middle grey, which is 118, and half as many are 85.
  shot_.appearance.ev100 = 5;
  shot_.appearance.wipe = 0.25f;
  scene.sky.radiance_nits = vec3(2);
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  EXPECT_NEAR(rig->renderer->ReadDisplay()->at(15, 20).g, 118, 1);
  EXPECT_NEAR(rig->renderer->ReadDisplay()->at(16, 20).g, 85, 1);
  EXPECT_NEAR(light_.at(15, 20).g, 0.09, 1e-3);

  // A square picture leaves 8 columns on each side.
  ASSERT_EQ(rig->renderer->HoldPicture(1, 1, std::array{4.0f, 0.0f, 2.0f}), absl::OkStatus());
  ASSERT_EQ(Draw(scene), absl::OkStatus());
  EXPECT_LT(distance(vec3(rig->renderer->ReadDisplay()->at(8, 20)), vec3(118, 0, 85)), 2);
  EXPECT_EQ(rig->renderer->ReadDisplay()->at(7, 20).r, 0);
  EXPECT_FALSE(rig->renderer->HoldPicture(2, 1, std::array{4.0f, 0.0f, 2.0f}).ok());
}

TEST_F(RendererTest, AgxShowsWhatBlenderShows) {
  // Exposed light, and what Blender 4.3 saves for it with its default view.
  const std::pair<vec3, vec3> colors[] = {{vec3(0.01f), vec3(18)},
                                          {vec3(0.18f), vec3(118)},
                                          {vec3(2), vec3(217)},
                                          {vec3(20), vec3(255)},
                                          {{0.5f, 0.2f, 0.05f}, {175, 120, 66}},
                                          {{0.05f, 0.3f, 0.6f}, {85, 147, 181}},
                                          {{4, 0.2f, 0.1f}, {253, 165, 151}},
                                          {{0, 1, 0}, {110, 197, 81}}};
  Scene scene = FloorScene();
  shot_.camera.forward = {0, 1, 0};
  shot_.physical = false;
  shot_.appearance = {.tone_map = preview::ToneMap::kAgx};
  for (const auto& [light, shown] : colors) {
    scene.sky.radiance_nits =
        light / preview::ExposureFactor(ViewMode::kLit, shot_.appearance.ev100);
    ASSERT_EQ(Draw(scene), absl::OkStatus());
    EXPECT_LT(distance(vec3(rig->renderer->ReadDisplay()->at(9, 9)), shown), 3) << shown.r;
  }
}

}  // namespace
}  // namespace remora
