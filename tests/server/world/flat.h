// Two rooms side by side, one of which has something for every kind of edit.
#pragma once

#include <string_view>
#include <vector>

#include "tests/server/world/rooms.h"

namespace remora::test {

// Changes a node, and places the scene again.
void Move(Scene& scene, std::string_view node, dvec3 translation_m);
void Hide(Scene& scene, std::string_view node);
void Remove(Scene& scene, std::string_view node);

// Points on a grid over the floor at y = 0, between two corners.
std::vector<Spot> FloorSpots(glm::dvec2 low, glm::dvec2 high, int side);

const ClientProgress& ProgressOf(const TickResult& tick, uint64_t client);

// Rooms of 4 x 3 x 4 m on both sides of x = 0, with a partition 2 cm thick. Each has a lamp and a
// glowing panel. The studio, at x < 0, also has a skylight and a black "Canopy" over its floor. A
// "Pebble" lies outside.
struct Flat {
  static constexpr uint64_t kStudio = 1;  // Clients.
  static constexpr uint64_t kNextDoor = 2;

  Flat();

  // Gives both clients their spots.
  void Enter(LitWorld& lit) const;

  Scene scene;
  int studio_paint;
  int studio_glow;
  std::vector<Spot> studio = FloorSpots({-3, -1}, {-1, 1}, 3);
  std::vector<Spot> next_door = FloorSpots({0.03, -1.9}, {3, 1.9}, 4);
};

}  // namespace remora::test
