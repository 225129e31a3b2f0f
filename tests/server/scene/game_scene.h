// A small scene and a few assets, for tests of the edits that a game makes.
#pragma once

#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "remora/v1/scene.pb.h"
#include "server/scene/editor.h"

namespace remora::test {

// A .glb with a unit quad "Body" (node 4), whose upper corners follow the joint "Arm" (3) and whose
// lower ones its parent "Hips" (2). Its morph target moves all by 1 along z. "Figure" (1) holds
// Hips and Body, 5 m along x. There is also a "Wall" (5) that carries the light "Lamp" (5).
std::string FigureGlb();
Scene FigureScene(double unit_scale = 1);

v1::Asset QuadAsset(float size_m);

// Everything about a scene, by ids and content, so that the order and the places of things don't
// count.
std::string Describe(const SceneEditor& editor);

// The vertices of a node's mesh, in the world.
std::vector<glm::dvec3> VerticesOf(const Scene& scene, uint32_t node);

class GameSceneTest : public testing::Test {
 protected:
  GameSceneTest();

  // Takes a batch in Protocol Buffers' text format, in which $quad, $big, $rigged, $image, $sky,
  // $places and $model stand for assets. An empty `player` is an editor.
  absl::Status Edit(std::string edits, const std::string& player = "");
  absl::Status Replay(SceneEditor& editor, const v1::EditBatch& batch);

  // One of any kind, aimed at anything, whoever may or may not make it.
  std::string RandomEdit(std::mt19937& random) const;

  SceneEditor editor_{FigureScene()};
  std::vector<std::pair<std::string, AssetRef>> assets_;
  AssetFinder find_asset_;
  Quota quota_;
  v1::EditResult result_;
};

MATCHER_P2(Fails, code, cause, "") {
  *result_listener << arg.ToString();
  return arg.code() == code && std::string(arg.message()).find(cause) != std::string::npos;
}

}  // namespace remora::test
