// What the tests of edits against a real server share.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string_view>

#include "tests/client/glowing_box.h"

namespace remora::test {

inline Client Join(const std::string& address, const char* token = nullptr) {
  return Must(Client::Open({.address = address.c_str(), .token = token}));
}

// Waits for a ticket, and throws unless it is good.
inline Ticket Done(Result<Ticket> queued) {
  Ticket ticket = Must(std::move(queued));
  Must(ticket.Wait(kHangTimeoutS));
  return ticket;
}

inline Status Answer(const Result<Ticket>& queued) {
  return queued.ok() ? queued->Wait(kHangTimeoutS) : queued.status();
}

// The first scene that `holds` for.
template <typename Holds>
std::shared_ptr<const RemoraScene> SceneWhere(const Client& client, const Holds& holds) {
  auto scene = Must(client.WaitForScene(kHangTimeoutS));
  while (!holds(*scene)) scene = Must(client.WaitForScene(kHangTimeoutS, scene.get()));
  return scene;
}

inline std::shared_ptr<const RemoraScene> SceneAt(const Client& client, uint64_t revision) {
  return SceneWhere(client, [&](const RemoraScene& scene) { return scene.revision >= revision; });
}

// Null if there is none.
inline const RemoraSceneNode* NodeNamed(const RemoraScene& scene, std::string_view name) {
  const std::span nodes(scene.nodes, scene.node_count);
  const auto found = std::ranges::find(nodes, name, &RemoraSceneNode::name);
  return found != nodes.end() ? &*found : nullptr;
}

// A square metre that faces up, with its centre at the origin.
inline constexpr float kTileCorners[] = {-.5, 0, -.5, -.5, 0, .5, .5, 0, .5, .5, 0, -.5};
inline constexpr uint32_t kTileIndices[] = {0, 1, 2, 0, 2, 3};
inline constexpr RemoraGeometry kTile{
    .vertex_count = 4, .positions_m = kTileCorners, .index_count = 6, .indices = kTileIndices};

// A black floor, with a lamp of 400 cd 2 m above its centre.
inline Scene LampOverFloor() {
  Scene scene;
  const int black = AddMaterial(scene, "Black", vec3(0));
  AddObject(scene, "Floor", {Quad({-2, 0, 2}, {4, 0, 0}, {0, 0, -4}, black)});
  AddPointLight(scene, "Lamp", {0, 2, 0}, 400);
  return scene;
}

inline float DirectAtCentre(Client& client) {
  const RemoraSpot centre{.normal = {0, 1, 0}};
  return Must(client.WaitForDirect({&centre, 1}, kHangTimeoutS)).at(0).y;
}

}  // namespace remora::test
