// Stands in for an engine's renderer: it finds what each pixel shows, in a scene of cubes.
#pragma once

#include <remora/scene_types.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

struct Vector {
  double x = 0;
  double y = 0;
  double z = 0;

  Vector operator+(Vector v) const { return {x + v.x, y + v.y, z + v.z}; }
  Vector operator-(Vector v) const { return {x - v.x, y - v.y, z - v.z}; }
  Vector operator*(double s) const { return {x * s, y * s, z * s}; }
  [[nodiscard]] double Dot(Vector v) const { return x * v.x + y * v.y + z * v.z; }
  [[nodiscard]] Vector Cross(Vector v) const {
    return {y * v.z - z * v.y, z * v.x - x * v.z, x * v.y - y * v.x};
  }
  [[nodiscard]] Vector Unit() const { return *this * (1 / std::sqrt(Dot(*this))); }
  [[nodiscard]] RemoraDouble3 Doubles() const { return {x, y, z}; }
  [[nodiscard]] RemoraFloat3 Floats() const {
    return {static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)};
  }
};

struct Camera {
  static constexpr int kWidth = 320;
  static constexpr int kHeight = 200;

  Vector eye_m;
  Vector target_m;
  double zoom = 1;  // The distance to the film, in widths of it.
};

struct Pixel {
  Vector direction;
  double distance_m = std::numeric_limits<double>::infinity();  // For the sky.
  Vector normal{};
  RemoraFloat3 albedo{};
};

// Notes the node's cube in the pixel, if it is the nearest so far. Its axes are at right angles.
inline void HitCube(const RemoraSceneNode& node, RemoraFloat3 albedo, Vector eye_m, Pixel& pixel) {
  const auto column = [&](size_t i) {
    return Vector{node.to_world[3 * i], node.to_world[3 * i + 1], node.to_world[3 * i + 2]};
  };
  double enter = 0;
  double leave = pixel.distance_m;
  Vector normal;
  for (size_t i = 0; i < 3; ++i) {
    const Vector axis = column(i);
    const double start = (eye_m - column(3)).Dot(axis);
    const double speed = pixel.direction.Dot(axis);
    const auto [first, last] = std::minmax({-start / speed, (axis.Dot(axis) - start) / speed});
    if (first > enter) normal = axis * -speed;
    enter = std::max(enter, first);
    leave = std::min(leave, last);
  }
  if (enter > 0 && enter < leave) pixel = {pixel.direction, enter, normal.Unit(), albedo};
}

// Top row first.
inline std::vector<Pixel> CastRays(const RemoraScene& scene, const Camera& camera) {
  const Vector forward = (camera.target_m - camera.eye_m).Unit();
  const Vector right = forward.Cross({0, 1, 0}).Unit();
  const Vector down = forward.Cross(right);
  std::vector<Pixel> pixels;
  for (int y = 0; y < Camera::kHeight; ++y) {
    for (int x = 0; x < Camera::kWidth; ++x) {
      const Vector on_film = forward * (camera.zoom * Camera::kWidth) +
                             right * (x - 0.5 * (Camera::kWidth - 1)) +
                             down * (y - 0.5 * (Camera::kHeight - 1));
      pixels.push_back({on_film.Unit()});
    }
  }
  for (const RemoraSceneNode& node : std::span(scene.nodes, scene.node_count)) {
    if (node.visible == 0 || node.mesh == REMORA_NO_INDEX) continue;
    const uint32_t material = scene.content->meshes[node.mesh].primitives[0].material;
    for (Pixel& pixel : pixels) {
      HitCube(node, scene.materials[material].values.base_color, camera.eye_m, pixel);
    }
  }
  return pixels;
}
