// Faces that lie in one plane: whatever their order, the same one is seen, and it counts once.

#include <algorithm>
#include <vector>

#include "tests/server/world/traced_scene.h"

namespace remora::test {
namespace {

constexpr float kNits = 100;

// A square at y = 0 that faces up, cut into cuts x cuts smaller ones.
Primitive Square(float half_size, int material, int cuts = 1, float x = 0) {
  Primitive square;
  square.material = material;
  const float step = 2 * half_size / static_cast<float>(cuts);
  for (int row = 0; row <= cuts; ++row) {
    for (int column = 0; column <= cuts; ++column) {
      const vec2 at = vec2(row, column) * step - half_size;
      const auto corner = static_cast<uint32_t>(square.positions.size());
      const uint32_t next = corner + cuts + 1;
      square.positions.emplace_back(at.x + x, 0, at.y);
      if (row == cuts || column == cuts) continue;
      square.indices.insert(square.indices.end(),
                            {corner, corner + 1, next, next, corner + 1, next + 1});
    }
  }
  return square;
}

// The share of a cosine-weighted view that a square fills, from 1 m over its middle.
float ViewFactor(float half_size) {
  const float side = half_size / sqrtf(1 + half_size * half_size);
  return 4 / kPi * side * atanf(side);
}

enum class Grouping : uint8_t { kOneMesh, kMeshes, kOneInstanced, kAllInstanced };

class Coplanar : public TracedScene {
 protected:
  // The irradiance 1 m above the faces, looking at them, in every order, grouping and place.
  void ExpectLux(std::vector<Primitive> faces, float lux, float side = 1) {
    const glm::dquat turn = glm::angleAxis(0.7, normalize(dvec3(1, 2, 3)));
    const std::vector<Transform> places{
        {}, {{3, -2, 1}, turn, {-1, 1, 1}}, {{900.123, 40, -700}, turn}};
    for (int order = 0; order < 2; ++order) {
      std::ranges::reverse(faces);
      for (size_t place = 0; place < places.size(); ++place) {
        for (const Grouping grouping : {Grouping::kOneMesh, Grouping::kMeshes,
                                        Grouping::kOneInstanced, Grouping::kAllInstanced}) {
          EXPECT_NEAR(Lux(faces, grouping, places[place], side), lux, 0.03 * lux)
              << "order " << order << ", place " << place << ", grouping " << int(grouping);
        }
      }
    }
  }

  int AddGlow(float nits) { return AddMaterial(scene_, "Glow", vec3(0), vec3(nits)); }

  Scene scene_;
  int black_ = AddMaterial(scene_, "Black", vec3(0));
  int glow_ = AddGlow(kNits);

 private:
  float Lux(const std::vector<Primitive>& faces, Grouping grouping, const Transform& place,
            float side) {
    Scene scene = scene_;
    if (grouping == Grouping::kOneMesh) {
      AddObject(scene, "Faces", faces, place);
    } else {
      for (const Primitive& face : faces) AddObject(scene, "Face", {face}, place);
    }
    // What an edit brings is an instance.
    Scene first = scene;
    first.nodes[0].hidden = grouping >= Grouping::kOneInstanced;
    for (Node& node : first.nodes) node.hidden |= grouping == Grouping::kAllInstanced;
    Place(first);
    DeviceScene loaded(*device_, dvec3(0));
    EXPECT_TRUE(loaded.Set(first).ok());
    EXPECT_TRUE(loaded.Set(scene).ok());
    const dvec3 up = place.rotation * dvec3(0, side, 0);
    return Measure(loaded.view(), {place.translation_m + up, -up}).lux;
  }
};

TEST_P(Coplanar, OfTwoBackToBackTheFrontIsSeen) {
  scene_.sky.radiance_nits = vec3(kNits);
  const int white = AddMaterial(scene_, "White", vec3(0.8f));
  const std::vector faces{Square(40, white), Inverted(Square(40, black_, 7))};
  ExpectLux(faces, 0.8f * kPi * kNits);
  scene_.materials[black_].base_color = {0.3f, 0.3f, 0.3f, 1};
  ExpectLux(faces, 0.3f * kPi * kNits, -1);
}

TEST_P(Coplanar, AnEmitterShinesThoughAFaceLiesAgainstItsBack) {
  const std::vector faces{Square(1, glow_, 2), Inverted(Square(1, AddGlow(3 * kNits), 3))};
  ExpectLux(faces, kPi * kNits * ViewFactor(1));
  ExpectLux({Square(0.1f, glow_), Inverted(Square(3, black_))}, kPi * kNits * ViewFactor(0.1f));
}

TEST_P(Coplanar, APanelFlushWithACeilingShines) {
  ExpectLux({Square(1, glow_), Square(30, black_, 3)}, kPi * kNits * ViewFactor(1));
  scene_.materials[glow_].double_sided = true;
  ExpectLux({Inverted(Square(1, glow_)), Square(30, black_, 3)}, kPi * kNits * ViewFactor(1));
}

TEST_P(Coplanar, EmittersInOnePlaceCountOnce) {
  ExpectLux({Square(0.1f, glow_), Square(0.1f, glow_), Square(0.1f, glow_)},
            kPi * kNits * ViewFactor(0.1f));
  ExpectLux({Square(1, glow_, 2), Square(0.4f, glow_, 3, 0.3f)}, kPi * kNits * ViewFactor(1));
}

TEST_P(Coplanar, OfTwoEmittersTheBrighterIsSeen) {
  ExpectLux({Square(1, glow_), Square(0.5f, AddGlow(2 * kNits), 2)},
            kPi * kNits * (ViewFactor(1) + ViewFactor(0.5f)));
}

TEST_P(Coplanar, AnEmitterShowsThroughTheHolesOfABrighterOne) {
  const int veil = AddGlow(3 * kNits);
  scene_.materials[veil].transmission = 0.5f;
  ExpectLux({Square(0.2f, glow_), Square(0.2f, veil)}, 2 * kPi * kNits * ViewFactor(0.2f));
  ExpectLux({Square(0.2f, veil), Square(0.2f, veil)}, 2.25f * kPi * kNits * ViewFactor(0.2f));
}

TEST_P(Coplanar, TwoNodesOfOneEmissiveMeshCountOnce) {
  const uint32_t node = AddObject(scene_, "Panel", {Square(0.1f, glow_)});
  scene_.nodes[0].placements = std::make_shared<Placements>(2, glm::mat4x3(1));
  Place(scene_);
  DeviceScene loaded(*device_, dvec3(0));
  for (const double height : {0, 5}) {  // Merged, and then instanced.
    std::ranges::find(scene_.nodes, node, &Node::id)->transform.translation_m.y = height;
    Place(scene_);
    ASSERT_TRUE(loaded.Set(scene_).ok());
    const float lux = Measure(loaded.view(), {{0, height + 1, 0}, {0, -1, 0}}).lux;
    EXPECT_NEAR(lux / (kPi * kNits * ViewFactor(0.1f)), 1, 0.03);
  }
}

TEST_P(Coplanar, ACoverHalfAMillimetreBeforeAnEmitterHidesIt) {
  AddObject(scene_, "Panel", {Square(1, glow_)});
  AddObject(scene_, "Cover", {Inverted(Square(2, black_))}, {{0, 0.0005, 0}});
  EXPECT_EQ(Measure(scene_, {{0, 1, 0}, {0, -1, 0}}).lux, 0);
}

TEST_P(Coplanar, AWallHidesAnEmitterFromAPointNearlyInItsPlane) {
  AddObject(scene_, "Floor", {Square(1, glow_, 1, -1.02f)});
  AddObject(scene_, "Wall", {Quad({0, -3, -3}, {0, 6, 0}, {0, 0, 6}, black_)});
  for (const float height_m : {1e-5f, 1e-4f, 1e-3f, 1e-2f, 0.1f}) {
    EXPECT_EQ(Measure(scene_, {{3, height_m, 0}, {-1, 0, 0}}).lux, 0) << height_m;
  }
}

// Its vertices were rounded to a quarter of a millimetre where the file has them.
TEST_P(Coplanar, APanelThatWasModelledFarFromTheOriginShines) {
  const glm::dquat turn = glm::angleAxis(0.7, normalize(dvec3(1, 2, 3)));
  const dvec3 middle(3000, 2500, -3500);
  for (Primitive face : {Square(1, glow_, 4), Square(3, black_, 9)}) {
    for (vec3& position : face.positions) position = middle + turn * dvec3(position);
    AddObject(scene_, "Face", {face});
  }
  DeviceScene loaded(*device_, middle);
  ASSERT_TRUE(loaded.Set(scene_).ok());
  const vec3 up = turn * dvec3(0, 1, 0);
  EXPECT_NEAR(Measure(loaded.view(), {up, -up}).lux / (kPi * kNits * ViewFactor(1)), 1, 0.02);
}

INSTANTIATE_TEST_SUITE_P(Intersectors, Coplanar,
                         testing::Values(Intersector::kEmbree, Intersector::kWideBvh),
                         TracedScene::NameOf);

}  // namespace
}  // namespace remora::test
