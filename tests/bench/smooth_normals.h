// A scene's interpolated vertex normals, which the server's own geometry does not keep.
#pragma once

#include <vector>

#include "kernels/scene/embree.h"
#include "server/scene/scene.h"
#include "shaders/maths.h"

namespace remora::test {

class SmoothNormals {
 public:
  // `scene` must outlive it. Positions are most exact near `origin_m`.
  SmoothNormals(const Scene& scene, dvec3 origin_m);

  // For a point just clear of a surface, as World::Cast gives it. The result is on the side of
  // `geometric_normal`, and is that normal itself where the surface has no vertex normals.
  [[nodiscard]] vec3 At(dvec3 position_m, vec3 geometric_normal) const;

 private:
  struct PlacedPrimitive {
    const Primitive* primitive;
    glm::dmat3 normal_to_world;
  };

  void Add(const Primitive& primitive, const glm::dmat4& to_world);

  dvec3 origin_m_;
  EmbreeDevice device_ = MakeEmbreeDevice();
  EmbreeScene triangles_{rtcNewScene(device_.get()), rtcReleaseScene};
  std::vector<PlacedPrimitive> placed_;  // By Embree's geometry id.
};

}  // namespace remora::test
