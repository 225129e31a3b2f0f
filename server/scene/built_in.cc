// Seen from above, with x to the right and z downwards:
//
//        -5                  2                6
//     -7  +------------------+
//         |  gallery (roof   |
//         |  light, ochre)   |
//     -3  +--arch-arch-arch--+----------------+
//         :                  |                |
//   sun > :  living room    door   study      |
//         :                  |     (lamp)     |
//      4  +------------------+----------------+
#include "server/scene/built_in.h"

#include <cmath>
#include <numbers>

#include "server/scene/hierarchy.h"
#include "server/scene/shapes.h"

namespace remora {
namespace {

using Parts = std::vector<Primitive>;

constexpr float kCeiling = 3.6f;
constexpr float kWall = 0.25f;

Transform Standing(glm::dvec3 position_m, double turn_deg = 0) {
  return {position_m, glm::angleAxis(glm::radians(turn_deg), glm::dvec3(0, 1, 0))};
}

// From 0, as the scene has it, to 1.
Transform PoufAt(double along) {
  return Standing({-3.3 + 0.8 * along, 0, -1.9 + 2.5 * along}, 25 + 60 * along);
}
Transform DoorAt(double shut) { return Standing({2.25, 0, -1.32}, -70 + 70 * shut); }

// A repeatable number in [0, 1).
float Jitter(uint32_t n) {
  n = (n ^ (n >> 15)) * 0x9e3779b1u + 0x7f4a7c15u;
  n = (n ^ (n >> 13)) * 0x85ebca6bu;
  return static_cast<float>(n >> 8) / 0x1p24f;
}

// Sixteen rows of staggered boards, in shades that multiply the wood's colour.
Image BoardsImage() {
  constexpr int kSize = 512;
  Image image{kSize, kSize, {}};
  for (uint32_t y = 0; y < kSize; ++y) {
    for (uint32_t x = 0; x < kSize; ++x) {
      const uint32_t row = y / 32;
      const uint32_t along = (x + row * 197) % kSize;
      const uint32_t board = 2 * row + along / 256;
      const bool joint = y % 32 == 0 || along % 256 == 0;
      const float shade = joint ? 160 : 212 + 30 * Jitter(board) + 12 * Jitter(board * kSize + y);
      const auto value = static_cast<uint8_t>(shade);
      image.rgba.insert(image.rgba.end(), {value, value, value, 255});
    }
  }
  return image;
}

// A box whose edges are rounded off: a sphere cut into octants that are pulled apart.
Primitive Cushion(glm::vec3 low, glm::vec3 high, float radius, int material) {
  Primitive cushion = Sphere(glm::vec3(0), 1, material, 9);
  constexpr int kSegments = 18;
  for (size_t i = 0; i < cushion.positions.size(); ++i) {
    // Half a segment's turn keeps every vertex off the planes between the octants.
    const glm::vec3 n =
        glm::angleAxis(std::numbers::pi_v<float> / (2 * kSegments), glm::vec3(0, 1, 0)) *
        cushion.normals[i];
    const glm::vec3 side =
        glm::sign(n) * glm::vec3(glm::greaterThan(glm::abs(n), glm::vec3(1e-4f)));
    cushion.positions[i] = 0.5f * (low + high) + side * (0.5f * (high - low) - radius) + n * radius;
    cushion.normals[i] = n;
  }
  return cushion;
}

Primitive Cylinder(glm::vec3 base, float radius, float height, int material) {
  return Lathe(base,
               {{0, 0}, {radius, 0}, {radius, 0}, {radius, height}, {radius, height}, {0, height}},
               material, radius > 0.1f ? 48 : 12);
}

Primitive Vase(glm::vec3 base, float height, int material) {
  std::vector<glm::vec2> profile = {{0, 0},         {0.13f, 0},     {0.13f, 0},     {0.2f, 0.12f},
                                    {0.26f, 0.27f}, {0.29f, 0.42f}, {0.28f, 0.55f}, {0.23f, 0.67f},
                                    {0.15f, 0.77f}, {0.1f, 0.85f},  {0.09f, 0.93f}, {0.12f, 1},
                                    {0.12f, 1},     {0.07f, 0.95f}, {0, 0.9f}};
  for (glm::vec2& point : profile) point *= height;
  return Lathe(base, profile, material);
}

// The wall above a round arch that springs at `y` between `x` and `x + 2 radius`.
void AddArch(Parts& parts, float x, float y, float radius, float z, int material) {
  constexpr int kSteps = 24;
  Primitive arch;
  arch.material = material;
  for (int i = 0; i <= kSteps; ++i) {
    const double angle = std::numbers::pi * i / kSteps;
    const glm::vec3 out(-std::cos(angle), std::sin(angle), 0);
    const glm::vec3 p = glm::vec3(x + radius, y, z) + radius * out;
    // From the ceiling down the front, under the curve, and up the back.
    arch.positions.insert(arch.positions.end(), {{p.x, kCeiling, z},
                                                 p,
                                                 p,
                                                 {p.x, p.y, z - kWall},
                                                 {p.x, p.y, z - kWall},
                                                 {p.x, kCeiling, z - kWall}});
    arch.normals.insert(arch.normals.end(),
                        {{0, 0, 1}, {0, 0, 1}, -out, -out, {0, 0, -1}, {0, 0, -1}});
    for (uint32_t a = 6 * i; i < kSteps && a < 6u * i + 6; a += 2) {
      arch.indices.insert(arch.indices.end(), {a, a + 1, a + 7, a, a + 7, a + 6});
    }
  }
  parts.push_back(std::move(arch));
}

class House {
 public:
  Scene Build() {
    scene_.sky.radiance_nits = {2600, 3400, 5000};
    AddSun(scene_, "Sun", {0.74f, -0.6f, -0.3f}, 60000).color = {1, 0.93f, 0.82f};
    AddShell();
    AddWindowWall();
    AddArcade();
    AddStudyWall();
    FurnishLivingRoom();
    FurnishGallery();
    FurnishStudy();
    AddCamera(scene_, "CameraMain", {-3.1, 1.45, 3.7}, {-0.9, 1.45, -3}, 1.0f);
    AddCamera(scene_, "CameraWindows", {1.3, 1.5, -2.4}, {-5, 1.3, 1.6}, 1.0f);
    AddCamera(scene_, "CameraGallery", {-4.6, 1.5, -4.2}, {2, 1.5, -5.8}, 1.05f);
    AddCamera(scene_, "CameraStudy", {3.0, 1.5, 3.6}, {4.2, 1.2, -3}, 1.05f);
    Place(scene_);
    return std::move(scene_);
  }

 private:
  int Paint(std::string name, glm::vec3 albedo, float roughness = 1, float metallic = 0) {
    const int material = AddMaterial(scene_, std::move(name), albedo);
    scene_.materials[material].roughness = roughness;
    scene_.materials[material].metallic = metallic;
    return material;
  }

  void AddShell() {
    scene_.images.push_back(std::make_shared<Image>(BoardsImage()));
    const int boards = Paint("Boards", {0.72f, 0.56f, 0.4f}, 0.15f);
    scene_.materials[boards].base_color_texture.image = 0;
    scene_.materials[boards].base_color_texture.uv_transform = {3.2f, 0, 0, 3.8f, 0, 0};
    AddObject(scene_, "Floor", {Quad({-5.25f, 0, -7.25f}, {0, 0, 11.5f}, {11.5f, 0, 0}, boards)});
    AddObject(scene_, "Terrace",
              {Box({-14, -0.3f, -10}, {9, -0.05f, 8}, Paint("Paving", {0.42f, 0.4f, 0.36f})),
               Box({-5.25f, -0.05f, -7.25f}, {6.25f, -0.001f, 4.25f}, plaster_),
               Cushion({-13, -0.4f, -9}, {-11.5f, 1.7f, 7}, 0.4f, leaves_)});

    // The gallery's roof stops short of its back wall, and slats span the gap.
    Parts roof = {Box({-5.25f, kCeiling, -5.7f}, {6.25f, kCeiling + kWall, 4.25f}, plaster_)};
    for (int i = 0; i < 15; ++i) {
      const float x = -5.05f + 0.5f * static_cast<float>(i);
      roof.push_back(Box({x, kCeiling, -7}, {x + 0.1f, kCeiling + 0.12f, -5.7f}, plaster_));
    }
    for (const float z : {-1.7f, 0.5f, 2.7f}) {
      roof.push_back(Box({-5, kCeiling - 0.2f, z - 0.09f}, {2, kCeiling, z + 0.09f}, plaster_));
    }
    AddObject(scene_, "Roof", roof);
    AddObject(scene_, "Walls",
              {Box({-5.25f, 0, 4}, {6.25f, kCeiling, 4.25f}, plaster_),
               Box({-5.25f, 0, -7.25f}, {2.25f, kCeiling + kWall, -7}, ochre_),
               Box({-5.25f, 0, -7}, {-5, kCeiling, -3}, plaster_),
               Box({2, 0, -7}, {2.25f, kCeiling, -3}, plaster_),
               Box({2.25f, 0, -3.25f}, {6.25f, kCeiling, -3}, Paint("Blue", {0.16f, 0.3f, 0.6f})),
               Box({6, 0, -3}, {6.25f, kCeiling, 4}, plaster_)});
  }

  void AddWindowWall() {
    constexpr float kSill = 0.45f;
    constexpr float kHead = 3.1f;
    Parts wall = {Box({-5.25f, 0, -3}, {-5, kSill, 4}, plaster_),
                  Box({-5.25f, kHead, -3}, {-5, kCeiling, 4}, plaster_)};
    Parts frames;
    float pier = -3;
    for (const float z : {-2.2f, -0.1f, 2.0f}) {
      wall.push_back(Box({-5.25f, kSill, pier}, {-5, kHead, z}, plaster_));
      pier = z + 1.4f;
      for (const float bar : {z, z + 0.68f, pier - 0.04f}) {
        frames.push_back(Box({-5.2f, kSill, bar}, {-5.15f, kHead, bar + 0.04f}, iron_));
      }
      for (const float y : {kSill, 1.32f, 2.19f, kHead - 0.04f}) {
        frames.push_back(Box({-5.195f, y, z}, {-5.155f, y + 0.04f, pier}, iron_));
      }
    }
    wall.push_back(Box({-5.25f, kSill, pier}, {-5, kHead, 4}, plaster_));
    AddObject(scene_, "WindowWall", wall);
    AddObject(scene_, "WindowFrames", frames);
  }

  void AddArcade() {
    Parts parts;
    float pier = -5;
    for (const float x : {-4.4f, -2.3f, -0.2f}) {
      parts.push_back(Box({pier, 0, -3.25f}, {x, kCeiling, -3}, plaster_));
      AddArch(parts, x, 2.1f, 0.8f, -3, plaster_);
      pier = x + 1.6f;
    }
    parts.push_back(Box({pier, 0, -3.25f}, {2, kCeiling, -3}, plaster_));
    AddObject(scene_, "Arcade", parts);
  }

  void AddStudyWall() {
    AddObject(scene_, "StudyWall",
              {Box({2, 0, -3}, {2.25f, kCeiling, -2.3f}, terracotta_),
               Box({2, 2.3f, -2.3f}, {2.25f, kCeiling, -1.3f}, terracotta_),
               Box({2, 0, -1.3f}, {2.25f, kCeiling, 4}, terracotta_),
               Box({1.97f, 0, -2.38f}, {2.28f, 2.28f, -2.28f}, linen_),
               Box({1.97f, 0, -1.32f}, {2.28f, 2.28f, -1.22f}, linen_),
               Box({1.97f, 2.28f, -2.38f}, {2.28f, 2.38f, -1.22f}, linen_)});
    // With no rotation, it is shut.
    AddObject(scene_, "Door",
              {Box({-0.05f, 0, -0.96f}, {0, 2.28f, 0}, teal_),
               Sphere({-0.09f, 1.05f, -0.87f}, 0.03f, ochre_, 8),
               Sphere({0.04f, 1.05f, -0.87f}, 0.03f, ochre_, 8)},
              DoorAt(0));
  }

  void FurnishLivingRoom() {
    AddObject(scene_, "Rug", {Box({-1.3f, 0, -1.3f}, {1.3f, 0.015f, 1.3f}, linen_)},
              Standing({-0.5, 0, 0.3}));
    Parts sofa = {Cushion({-0.45f, 0.12f, -1.1f}, {0.45f, 0.32f, 1.1f}, 0.04f, teal_),
                  Cushion({0.3f, 0.12f, -1.1f}, {0.5f, 0.78f, 1.1f}, 0.06f, teal_),
                  Cushion({0, 0.46f, -0.98f}, {0.17f, 0.84f, -0.56f}, 0.08f, ochre_)};
    for (const float z : {-1.f, 0.f}) {
      sofa.push_back(Cushion({-0.48f, 0.3f, z}, {0.3f, 0.47f, z + 1}, 0.06f, teal_));
      sofa.push_back(Cushion({0.14f, 0.45f, z}, {0.36f, 0.9f, z + 1}, 0.08f, teal_));
    }
    for (const float z : {-1.1f, 1.1f}) {
      sofa.push_back(Cushion({-0.46f, 0.12f, z - 0.1f}, {0.5f, 0.64f, z + 0.1f}, 0.06f, teal_));
      for (const float x : {-0.38f, 0.42f})
        sofa.push_back(Cylinder({x, 0, z}, 0.025f, 0.13f, walnut_));
    }
    AddObject(scene_, "Sofa", sofa, Standing({1.4, 0, 0.3}));

    Parts table = {Cylinder({0, 0.38f, 0}, 0.55f, 0.04f, walnut_),
                   Vase({0.1f, 0.42f, -0.1f}, 0.34f, linen_),
                   Box({-0.35f, 0.42f, 0.05f}, {-0.1f, 0.45f, 0.3f}, terracotta_)};
    for (const glm::vec3 leg : {glm::vec3(0.4f, 0, 0), {-0.2f, 0, 0.35f}, {-0.2f, 0, -0.35f}}) {
      table.push_back(Cylinder(leg, 0.025f, 0.38f, walnut_));
    }
    AddObject(scene_, "Table", table, Standing({-0.3, 0.015, 0.3}));
    AddObject(scene_, "Pouf", {Cushion({-0.35f, 0, -0.35f}, {0.35f, 0.42f, 0.35f}, 0.1f, red_)},
              PoufAt(0));
    AddObject(scene_, "Picture",
              {Box({-0.03f, -0.55f, -0.8f}, {0, 0.55f, 0.8f}, walnut_),
               Box({-0.035f, -0.52f, -0.77f}, {0, 0.52f, 0.77f}, linen_),
               Box({-0.04f, -0.35f, -0.55f}, {0, 0.1f, 0.15f}, teal_),
               Box({-0.045f, -0.15f, -0.05f}, {0, 0.36f, 0.55f}, ochre_)},
              Standing({2, 1.9, 0.3}));
  }

  void FurnishGallery() {
    AddObject(scene_, "Globe",
              {Box({-0.3f, 0, -0.3f}, {0.3f, 0.8f, 0.3f}, plaster_),
               Sphere({0, 1.22f, 0}, 0.42f, plaster_)},
              Standing({-1.0, 0, -5.4}));
    AddObject(scene_, "Vases",
              {Vase({0, 0, 0}, 1.25f, teal_), Vase({0.6f, 0, 0.35f}, 0.75f, linen_)},
              Standing({-4.1, 0, -5.9}));
    AddObject(scene_, "Bench",
              {Box({-0.25f, 0.38f, -0.9f}, {0.25f, 0.45f, 0.9f}, walnut_),
               Box({-0.22f, 0, -0.75f}, {0.22f, 0.38f, -0.68f}, walnut_),
               Box({-0.22f, 0, 0.68f}, {0.22f, 0.38f, 0.75f}, walnut_)},
              Standing({1.65, 0, -5.2}));
  }

  void FurnishStudy() {
    Parts desk = {Box({-0.9f, 0.72f, -0.4f}, {0.9f, 0.76f, 0.4f}, walnut_),
                  Box({-0.86f, 0, -0.36f}, {-0.82f, 0.72f, 0.36f}, walnut_),
                  Box({0.4f, 0, -0.36f}, {0.86f, 0.72f, 0.36f}, walnut_),
                  Vase({0.6f, 0.76f, -0.1f}, 0.4f, ochre_),
                  Cylinder({-0.2f, 0, 0.7f}, 0.22f, 0.46f, red_)};
    AddObject(scene_, "Desk", desk, Standing({4.3, 0, -2.55}));

    Parts shelves;
    const int covers[] = {teal_, linen_, terracotta_, ochre_, linen_, leaves_};
    uint32_t book = 0;
    for (const float y : {0.5f, 1.0f, 1.5f, 2.0f}) {
      shelves.push_back(Box({-0.3f, y - 0.04f, -1.2f}, {0, y, 1.2f}, walnut_));
      for (int i = 0; i < 30; ++i, ++book) {
        if (Jitter(book / 5) > 0.7f) continue;
        const float z = -1.1f + 0.07f * static_cast<float>(i);
        shelves.push_back(Box({-0.22f, y, z}, {0, y + 0.22f + 0.12f * Jitter(book), z + 0.065f},
                              covers[static_cast<int>(6 * Jitter(book + 999))]));
      }
    }
    AddObject(scene_, "Shelves", shelves, Standing({6, 0, 0.3}));

    const int shade = AddMaterial(scene_, "LampShade", {0.8f, 0.75f, 0.65f}, {900, 620, 330});
    const uint32_t lamp = AddObject(
        scene_, "FloorLamp",
        {Cylinder({0, 0, 0}, 0.17f, 0.03f, iron_), Cylinder({0, 0, 0}, 0.012f, 1.45f, iron_),
         Lathe({0, 1.42f, 0}, {{0.27f, 0}, {0.19f, 0.36f}}, shade)},
        Standing({5.5, 0, -2.1}));
    Light& light = AddPointLight(scene_, "Lamp", {}, 4000);
    light.color = {1, 0.76f, 0.5f};
    light.node = lamp;
    light.local_position_m = {0, 1.62, 0};
  }

  Scene scene_;
  int plaster_ = Paint("Plaster", {0.8f, 0.8f, 0.79f});
  int terracotta_ = Paint("Terracotta", {0.66f, 0.2f, 0.12f});
  int ochre_ = Paint("Ochre", {0.82f, 0.53f, 0.12f});
  int teal_ = Paint("Teal", {0.06f, 0.36f, 0.42f});
  int red_ = Paint("Red", {0.72f, 0.08f, 0.06f}, 0.4f);
  int linen_ = Paint("Linen", {0.78f, 0.75f, 0.69f});
  int walnut_ = Paint("Walnut", {0.25f, 0.13f, 0.07f}, 0.3f);
  int iron_ = Paint("Iron", {0.05f, 0.05f, 0.055f}, 0.35f, 1);
  int leaves_ = Paint("Leaves", {0.1f, 0.22f, 0.06f});
};

}  // namespace

Scene BuiltInScene() { return House().Build(); }

std::array<NodeMotion, 2> BuiltInMotion(double seconds) {
  constexpr double kCycleS = 20;
  const double time_s = std::fmod(seconds, kCycleS);
  // Goes from 0 to 1 between two times, and back half a cycle later.
  const auto there_and_back = [&](double from_s, double to_s) {
    return glm::smoothstep(from_s, to_s, time_s) -
           glm::smoothstep(from_s, to_s, time_s - kCycleS / 2);
  };
  return {{{"Pouf", PoufAt(there_and_back(0, 4))}, {"Door", DoorAt(there_and_back(5, 7))}}};
}

}  // namespace remora
