// Builds scenes out of simple shapes.
//
//   Scene scene;
//   const int white = AddMaterial(scene, "White", glm::vec3(0.5f));
//   AddObject(scene, "Room", {Inverted(Box({-2, 0, -2}, {2, 3, 2}, white))});
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/scene/scene.h"

namespace remora {

// A parallelogram whose front faces along cross(u, v), with UVs from 0 to 1.
Primitive Quad(glm::vec3 corner, glm::vec3 u, glm::vec3 v, int material);

// These face outwards. A sphere has about 4 x rings^2 triangles, and its vertices lie on it.
Primitive Box(glm::vec3 low, glm::vec3 high, int material);
Primitive Sphere(glm::vec3 center, float radius, int material, int rings = 24);

// The surface that a profile of (radius, height) sweeps about the y axis through `base`. It faces
// outwards where the profile rises. Normals are smooth, except at a point that is given twice.
Primitive Lathe(glm::vec3 base, const std::vector<glm::vec2>& profile, int material,
                int segments = 32);

// The same surface with its front on the other side.
Primitive Inverted(Primitive primitive);

// Returns the material's index.
int AddMaterial(Scene& scene, std::string name, glm::vec3 albedo,
                glm::vec3 emission_nits = glm::vec3(0));

// Adds a mesh, a node that holds it and its instance, and returns the node's id.
uint32_t AddObject(Scene& scene, std::string name, std::vector<Primitive> primitives,
                   const Transform& transform = {}, uint32_t parent = 0);

// These give the light an id. The reference lasts until the scene is next changed or copied.
Light& AddPointLight(Scene& scene, std::string name, glm::dvec3 position_m, float candela);
Light& AddSun(Scene& scene, std::string name, glm::vec3 direction, float lux);

void AddCamera(Scene& scene, std::string name, glm::dvec3 position_m, glm::dvec3 target_m,
               float vertical_fov_rad = 1.0f);

}  // namespace remora
