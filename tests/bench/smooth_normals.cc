#include "tests/bench/smooth_normals.h"

#include <algorithm>

namespace remora::test {
namespace {

// How far below a point its surface is looked for. It is more than a landing's clearance in a scene
// of a kilometre.
constexpr float kSurfaceSearchM = 0.005f;

RTCHit FirstHit(RTCScene scene, vec3 origin, vec3 direction, float length) {
  RTCRayHit query{};
  query.ray = {origin.x,    origin.y, origin.z, 0,   direction.x, direction.y,
               direction.z, 0,        length,   ~0u, 0,           0};
  query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
#if REMORA_EMBREE == 4
  rtcIntersect1(scene, &query);
#else
  RTCIntersectContext context;
  rtcInitIntersectContext(&context);
  rtcIntersect1(scene, &context, &query);
#endif
  return query.hit;
}

}  // namespace

SmoothNormals::SmoothNormals(const Scene& scene, dvec3 origin_m) : origin_m_(origin_m) {
  rtcSetSceneFlags(triangles_.get(), RTC_SCENE_FLAG_ROBUST);
  rtcSetSceneBuildQuality(triangles_.get(), RTC_BUILD_QUALITY_LOW);
  for (const Instance& instance : scene.instances) {
    for (const Primitive& primitive : scene.meshes[instance.mesh]->primitives) {
      if (!primitive.indices.empty()) Add(primitive, instance.to_world);
    }
  }
  rtcCommitScene(triangles_.get());
}

void SmoothNormals::Add(const Primitive& primitive, const glm::dmat4& to_world) {
  const EmbreeGeometry geometry(rtcNewGeometry(device_.get(), RTC_GEOMETRY_TYPE_TRIANGLE),
                                rtcReleaseGeometry);
  auto* positions = static_cast<vec3*>(
      rtcSetNewGeometryBuffer(geometry.get(), RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                              sizeof(vec3), primitive.positions.size()));
  std::ranges::transform(primitive.positions, positions, [&](vec3 position) {
    return vec3(dvec3(to_world * glm::dvec4(position, 1)) - origin_m_);
  });
  auto* indices = static_cast<uint32_t*>(
      rtcSetNewGeometryBuffer(geometry.get(), RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3,
                              3 * sizeof(uint32_t), primitive.indices.size() / 3));
  std::ranges::copy(primitive.indices, indices);
  rtcCommitGeometry(geometry.get());
  rtcAttachGeometryByID(triangles_.get(), geometry.get(), placed_.size());
  placed_.push_back({&primitive, transpose(inverse(glm::dmat3(to_world)))});
}

vec3 SmoothNormals::At(dvec3 position_m, vec3 geometric_normal) const {
  const RTCHit hit =
      FirstHit(triangles_.get(), position_m - origin_m_, -geometric_normal, kSurfaceSearchM);
  if (hit.geomID == RTC_INVALID_GEOMETRY_ID) return geometric_normal;  // On the very rim of a mesh.
  const auto& [primitive, normal_to_world] = placed_[hit.geomID];
  if (primitive->normals.empty()) return geometric_normal;

  const vec3 weights(1 - hit.u - hit.v, hit.u, hit.v);
  dvec3 sum(0);
  for (int corner = 0; corner < 3; ++corner) {
    const dvec3 normal = primitive->normals[primitive->indices[size_t{3} * hit.primID + corner]];
    sum += normalize(normal_to_world * normal) * double{weights[corner]};
  }
  if (!(length(sum) > 0)) return geometric_normal;  // A vertex normal is zero, or they cancel.
  const vec3 smooth = normalize(sum);
  return dot(smooth, geometric_normal) < 0 ? -smooth : smooth;
}

}  // namespace remora::test
