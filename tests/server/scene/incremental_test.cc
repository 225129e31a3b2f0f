// An edit places only what it touches, and must leave what placing the whole scene would.
#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <map>
#include <random>
#include <set>

#include "absl/strings/str_format.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/editor.h"
#include "server/scene/shapes.h"

namespace remora::test {
namespace {

using absl::StrFormat;
using testing::HasSubstr;

v1::EditBatch Batch(const std::vector<std::string>& edits) {
  v1::EditBatch batch;
  for (const std::string& edit : edits) {
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(edit, batch.add_edits())) << edit;
  }
  return batch;
}

// Trees of nodes whose ids are in no order, some with placements, lights or cameras.
Scene RandomScene(std::mt19937& random) {
  Scene scene;
  const int grey = AddMaterial(scene, "Grey", glm::vec3(0.5f));
  scene.meshes.push_back(std::make_shared<Mesh>(Mesh{{Box({0, 0, 0}, {1, 1, 1}, grey)}}));
  scene.meshes.push_back(std::make_shared<Mesh>(Mesh{{Sphere({0, 0, 0}, 1, grey, 3)}}));
  const auto placements =
      std::make_shared<Placements>(Placements{glm::mat4x3(1), glm::mat4x3(0), glm::mat4x3(2)});
  for (uint32_t i = 0; i < 60; ++i) {
    Node node;
    node.id = 1 + i * 37 % 60;
    node.name = StrFormat("Node%d", i % 50);
    if (i > 0 && random() % 5 != 0) node.parent = scene.nodes[random() % i].id;
    node.transform.translation_m = {random() % 7, random() % 5, random() % 3};
    node.mesh = static_cast<int>(random() % 3) - 1;
    if (node.mesh >= 0 && random() % 4 == 0) node.placements = placements;
    node.hidden = random() % 12 == 0;
    scene.nodes.push_back(node);
    if (random() % 4 == 0) AddPointLight(scene, StrFormat("Lamp%d", i), {}, 1).node = node.id;
    if (random() % 6 == 0) scene.cameras.emplace_back().node = node.id;
  }
  Place(scene);
  return scene;
}

void AddRandomEdits(const Scene& scene, std::mt19937& random, std::vector<std::string>& edits) {
  const auto pick = [&](const auto& items) {
    return items.empty() ? typename std::decay_t<decltype(items)>::value_type()
                         : items[random() % items.size()];
  };
  const Node node = pick(scene.nodes);
  const uint32_t light = pick(random() % 4 == 0 ? scene.hidden_lights : scene.lights).id;
  const double x = static_cast<double>(random() % 100) / 37;
  const auto set = [&](const std::string& values) {
    return StrFormat("set_node { node { id: %d } values { %s } }", node.id, values);
  };
  const std::string remove = StrFormat("remove_node { node { id: %d } }", node.id);
  const std::string parent = node.parent == 0 ? "" : StrFormat("parent { id: %d }", node.parent);
  const std::vector<std::string> choices[] = {
      {set(StrFormat("rotation { x: %f w: 1 } translation_m { z: %f }", x, x))},
      {set(StrFormat("scale { x: %d y: %d z: -1 }", random() % 3, random() % 2))},
      {set(StrFormat("hidden: %d", random() % 2))},
      {StrFormat("copy_node { node { id: %d } values { translation_m { y: %f } } }", node.id, x)},
      {remove},
      {remove, StrFormat("add_node { id: %d name: '%s' %s like { id: %d } }", node.id, node.name,
                         parent, random() % 2 == 0 ? node.like : 1 + random() % 60)},
      {StrFormat("add_light { node { id: %d } values { position_m { y: %f } } }", node.id, x)},
      {StrFormat("set_light { light { id: %d } values { direction { x: 1 y: %f } } }", light, x)},
      {StrFormat("remove_light { light { id: %d } }", light)},
      {StrFormat("set_material { material { name: 'Grey' } emission_nits { r: %f } }", x)},
  };
  for (const std::string& edit : choices[random() % std::size(choices)]) edits.push_back(edit);
}

void ExpectSamePlaces(const Scene& a, const Scene& b) {
  EXPECT_TRUE(a.instances == b.instances);
  EXPECT_TRUE(a.lights == b.lights);
  EXPECT_TRUE(a.hidden_lights == b.hidden_lights);
  EXPECT_EQ(CountTriangles(a), CountTriangles(b));
}

void ExpectSameScene(const Scene& a, const Scene& b) {
  ExpectSamePlaces(a, b);
  EXPECT_TRUE(std::ranges::is_permutation(a.nodes, b.nodes));
  EXPECT_TRUE(a.materials == b.materials);
}

void ExpectPlacedAsFromScratch(const Scene& scene) {
  Scene placed = scene;
  Place(placed);
  ExpectSamePlaces(scene, placed);
  EXPECT_TRUE(scene.cameras == placed.cameras);
  uint64_t triangles = 0;
  for (const Instance& instance : scene.instances) {
    triangles += scene.meshes[instance.mesh]->primitives[0].indices.size() / 3;
  }
  EXPECT_EQ(CountTriangles(scene), triangles);
}

std::map<uint64_t, Instance> InstancesById(const Scene& scene) {
  std::map<uint64_t, Instance> instances;
  for (const Instance& instance : scene.instances) instances[instance.id] = instance;
  return instances;
}

void ExpectChangesLeadThere(const Scene& from, const Scene& to) {
  std::map<uint64_t, Instance> instances = InstancesById(from);
  std::set<uint64_t> visited;
  ForEachChangedInstance(from, to, [&](const Instance* before, const Instance* after) {
    const uint64_t id = (before != nullptr ? before : after)->id;
    EXPECT_TRUE(visited.insert(id).second);
    EXPECT_TRUE(before != nullptr ? instances.at(id) == *before : !instances.contains(id));
    EXPECT_TRUE(before == nullptr || after == nullptr || *before != *after);
    instances.erase(id);
    if (after != nullptr) instances[after->id] = *after;
  });
  EXPECT_TRUE(instances == InstancesById(to));
}

TEST(IncrementalEdits, LeaveWhatPlacingFromScratchDoes) {
  int applied = 0;
  Scene unrelated;
  for (int seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const SceneEditor start(RandomScene(random));
    SceneEditor editor = start;
    for (int step = 0; step < 30; ++step) {
      SceneEditor follower = editor;
      const Scene before = editor.scene();
      std::vector<std::string> edits;
      for (uint32_t left = 1 + random() % 4; left > 0; --left) {
        AddRandomEdits(before, random, edits);
      }
      v1::EditResult result;
      applied += editor.Apply(Batch(edits), &result).ok();
      ExpectPlacedAsFromScratch(editor.scene());
      ExpectChangesLeadThere(before, editor.scene());
      EXPECT_EQ(follower.Apply(result.applied()), absl::OkStatus());
      ExpectSameScene(follower.scene(), editor.scene());
      EXPECT_EQ(follower.Apply(result.undo()), absl::OkStatus());
      ExpectSameScene(follower.scene(), before);
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ": " << testing::PrintToString(edits);
    }
    SceneEditor restarted = start;
    ASSERT_EQ(restarted.Apply(editor.NetEdits()), absl::OkStatus());
    ExpectSameScene(restarted.scene(), editor.scene());
    ExpectChangesLeadThere(start.scene(), editor.scene());
    ExpectChangesLeadThere(std::exchange(unrelated, editor.scene()), editor.scene());
  }
  EXPECT_GT(applied, 400);
}

// `Root` carries `Tree0` and so on, which all have the same placements.
Scene Forest(uint32_t trees, const std::shared_ptr<const Placements>& placements) {
  Scene scene;
  AddObject(scene, "Root", {Box({0, 0, 0}, {1, 1, 1}, AddMaterial(scene, "Bark", glm::vec3(0)))});
  for (uint32_t i = 0; i < trees; ++i) {
    scene.nodes.push_back({.id = i + 2,
                           .name = StrFormat("Tree%d", i),
                           .parent = 1,
                           .mesh = 0,
                           .placements = placements});
  }
  return scene;
}

// The placements' owners count the nodes that are copied. The test changes the placements behind
// the editor's back, so the instances that change count the nodes that are placed.
TEST(IncrementalEdits, NeitherVisitNorCopyTheLevel) {
  const auto placements = std::make_shared<Placements>(1, glm::mat4x3(1));
  SceneEditor editor(Forest(20000, placements));
  const SceneEditor before = editor;
  const int64_t nodes = placements.use_count();
  (*placements)[0][3].y = 1;
  v1::EditResult result;
  ASSERT_EQ(editor.Apply(Batch({"set_node { node { name: 'Tree77' } values { hidden: true } }",
                                "set_node { node { id: 9000 } values { translation_m { x: 1 } } }",
                                "copy_node { node { name: 'Tree12345' } }",
                                "remove_node { node { name: 'Tree15000' } }"}),
                         &result),
            absl::OkStatus());
  EXPECT_EQ(result.undo().edits_size(), 4);
  EXPECT_LE(placements.use_count() - nodes, 50);

  int changed = 0;
  ForEachChangedInstance(before.scene(), editor.scene(), [&](auto, auto) { ++changed; });
  EXPECT_EQ(changed, 4);
  int copied = 0;
  for (const Instance& instance : editor.scene().instances) {
    copied += before.scene().instances.Find(instance.id) != &instance;
  }
  EXPECT_LE(copied, 50);
}

TEST(IncrementalEdits, KeepToTheLimits) {
  SceneEditor editor(Forest(3, std::make_shared<Placements>(10, glm::mat4x3(1))),
                     {.instances = 45});
  const auto refusal = [&](const std::vector<std::string>& edits) {
    return std::string(editor.Apply(Batch(edits)).message());
  };
  const std::string copy = "copy_node { node { id: 2 } }";
  EXPECT_EQ(refusal({copy}), "");
  EXPECT_EQ(refusal({copy}), "the scene comes to 51 nodes and instances; the limit is 45");
  EXPECT_EQ(refusal({copy, "remove_node { node { id: 3 } }"}), "");
  EXPECT_EQ(refusal({"set_node { node { id: 4 } values { translation_m { x: 9e8 } } }"}), "");
  EXPECT_THAT(refusal({"set_node { node { id: 1 } values { translation_m { x: 9e8 } } }"}),
              HasSubstr("node 4 \"Tree2\" reaches further"));
}

TEST(IncrementalEdits, ACopyTakesTheLeastFreeNumber) {
  SceneEditor editor(Forest(1, nullptr));
  const auto last_name = [&](const std::vector<std::string>& edits) {
    EXPECT_EQ(editor.Apply(Batch(edits)), absl::OkStatus());
    return editor.scene().nodes.back().name;
  };
  const auto remove = [](const char* name) {
    return StrFormat("remove_node { node { name: '%s' } }", name);
  };
  const std::string copy = "copy_node { node { name: 'Tree0' } }";
  EXPECT_EQ(last_name(std::vector(1100, copy)), "Tree0.1100");
  EXPECT_EQ(last_name({"add_node { name: 'Tree0.01101' }", copy}), "Tree0.1101");
  EXPECT_EQ(last_name({remove("Tree0.007"), remove("Tree0.1000"), copy}), "Tree0.007");
  EXPECT_EQ(last_name({copy}), "Tree0.1000");
  // Within a batch, numbers only rise.
  EXPECT_EQ(last_name({copy, remove("Tree0.001"), copy}), "Tree0.1103");
}

}  // namespace
}  // namespace remora::test
