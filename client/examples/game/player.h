// A player has a player's token: it may change what it added, and what it was granted.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "blocks.h"

class Player {
 public:
  // The avatar and its torch are transient, so they vanish when this client is gone.
  Player(const RemoraClientOptions& options, RemoraFloat3 color, RemoraDouble3 position_m)
      : client_(Check(remora::Client::Open(options))),
        position_m_(position_m),
        goal_m_(position_m) {
    Blocks avatar(/*transient=*/true);
    avatar.AddPivot("Avatar", nullptr, position_m);
    avatar.AddStuff("Coat", color);
    avatar.AddBlock("Coat", "Avatar", {-0.22, 0, -0.14}, {0.22, 1.4, 0.14});
    avatar.AddBlock("Coat", "Avatar", {-0.11, 1.44, -0.11}, {0.11, 1.7, 0.11});
    avatar.AddBlock("Coat", "Avatar", {0.42, 1, 0.27}, {0.46, 1.4, 0.31});
    avatar.AddPivot("Flame", "Avatar", {0.44, 1.65, 0.29});
    avatar.Add({.kind = kRemoraAddLight,
                .name = "Flame",
                .new_name = "Torch",
                .fields = kRemoraFieldColor | kRemoraFieldIntensity,
                .light = {.color = {1, 0.6f, 0.25f}, .intensity = 60}});
    last_edit_ = avatar_ = avatar.Queue(client_);
  }

  void WalkTo(RemoraDouble3 position_m) { goal_m_ = position_m; }
  void OpenTheDoor() { final_door_rad_ = 1.8; }

  // The wall is not transient: it would outlast its builder.
  void BuildWall(RemoraDouble3 low_m, RemoraDouble3 high_m) {
    Blocks wall;
    wall.AddStuff("Wall", {0.5f, 0.16f, 0.1f});
    wall.AddBlock("Wall", nullptr, low_m, high_m);
    last_edit_ = wall.Queue(client_);
  }

  void HandWallTo(const char* player) {
    last_edit_ = Check(client_.Queue(
        {.kind = kRemoraSetAccess, .name = "Wall", .grant = {player, kRemoraAccessRemove}}));
  }

  void KnockWallDown() {
    last_edit_ =
        Check(client_.Queue({.kind = kRemoraRemoveNode, .name = "Wall", .with_content = 1}));
  }

  void Frame(double seconds) {
    // A refusal is part of the game, and last_status() tells of it.
    const remora::Status error = client_.TakeEditError();
    if (error.code() != kRemoraPermissionDenied) Check(error);
    Walk(seconds);
    SwingDoor(seconds);
  }

  [[nodiscard]] bool idle() const {
    return DistanceToGoal() == 0 && door_rad_ == final_door_rad_ && last_edit_.done();
  }
  [[nodiscard]] uint64_t revision() const { return last_edit_.revision(); }
  [[nodiscard]] remora::Status last_status() const { return last_edit_.status(); }

 private:
  static constexpr double kMetresPerSecond = 8;
  static constexpr double kDoorRadPerSecond = 4;

  [[nodiscard]] double DistanceToGoal() const {
    return std::hypot(goal_m_.x - position_m_.x, goal_m_.z - position_m_.z);
  }

  void Walk(double seconds) {
    // The avatar has no id until the server has answered.
    if (DistanceToGoal() == 0 || avatar_.ids().empty()) return;
    const double share = std::min(kMetresPerSecond * seconds / DistanceToGoal(), 1.0);
    position_m_.x = std::lerp(position_m_.x, goal_m_.x, share);
    position_m_.z = std::lerp(position_m_.z, goal_m_.z, share);
    last_edit_ =
        Check(client_.SetTransform({.node = avatar_.ids()[0], .translation_m = position_m_}));
  }

  void SwingDoor(double seconds) {
    if (door_rad_ == final_door_rad_) return;
    if (door_ == 0) door_ = FindNode("Door");
    if (door_ == 0) return;
    door_rad_ = std::min(door_rad_ + kDoorRadPerSecond * seconds, final_door_rad_);
    last_edit_ = Check(client_.SetTransform(
        {.node = door_,
         .fields = kRemoraFieldRotation,
         .rotation = {.y = -std::sin(door_rad_ / 2), .w = std::cos(door_rad_ / 2)}}));
  }

  // Zero until the server has told of it.
  [[nodiscard]] uint32_t FindNode(const char* name) const {
    const std::shared_ptr<const RemoraScene> scene = client_.scene();
    if (scene == nullptr) return 0;
    for (const RemoraSceneNode& node : std::span(scene->nodes, scene->node_count)) {
      if (std::strcmp(node.name, name) == 0) return node.id;
    }
    return 0;
  }

  remora::Client client_;
  remora::Ticket avatar_;
  remora::Ticket last_edit_;
  RemoraDouble3 position_m_;
  RemoraDouble3 goal_m_;
  uint32_t door_ = 0;
  double door_rad_ = 0;
  double final_door_rad_ = 0;
};
