#include "server/scene/assets/geometry_asset.h"

#include <limits>
#include <numeric>
#include <span>

#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"
#include "remora/v1/scene.pb.h"
#include "server/scene/limits.h"
#include "server/scene/messages.h"

namespace remora {
namespace {

// Remembers the first thing that was wrong, and reads nothing after it.
class GeometryReader {
 public:
  explicit GeometryReader(const v1::GeometryAsset& message)
      : message_(message), vertices_(message.positions_size() / 3) {}

  absl::StatusOr<Primitive> Read() && {
    if (const uint64_t triangles = message_.index_deltas_size() / 3;
        triangles > edit_limits::kTriangles) {
      return absl::OutOfRangeError(absl::StrCat(
          "the geometry has ", triangles, " triangles; the limit is ", edit_limits::kTriangles));
    }
    if (vertices_ == 0) Fail("has no vertices");
    out_.positions = PerVertex<glm::vec3>("position", message_.positions());
    out_.normals = Normalised(PerVertex<glm::vec3>("normal", message_.normals()));
    out_.uvs = {PerVertex<glm::vec2>("uv0", message_.uv0()),
                PerVertex<glm::vec2>("uv1", message_.uv1())};
    out_.colors = PerVertex<glm::vec4>("colour", message_.colors());
    for (glm::vec4& color : out_.colors) color = glm::clamp(color, 0.f, 1.f);
    ReadTriangles();
    if (message_.has_rig()) out_.rig = std::make_shared<Rig>(ReadRig(message_.rig()));
    if (!status_.ok()) return status_;
    return std::move(out_);
  }

 private:
  template <typename... Words>
  void Fail(const Words&... words) {
    status_.Update(absl::InvalidArgumentError(absl::StrCat("the geometry ", words...)));
  }

  template <typename Vector>
  std::vector<Vector> PerVertex(const char* name,
                                const google::protobuf::RepeatedField<float>& numbers) {
    constexpr int kWidth = Vector::length();
    if (numbers.empty() || !status_.ok()) return {};
    if (static_cast<size_t>(numbers.size()) != kWidth * vertices_) {
      Fail("has ", numbers.size(), " numbers of the ", name, " for ", vertices_, " vertices");
      return {};
    }
    std::vector<Vector> values(vertices_);
    for (int i = 0; i < numbers.size(); ++i) {
      if (!(std::abs(numbers[i]) <= kMaxCoordinate)) {
        Fail("has ", numbers[i], " in the ", name, " of vertex ", i / kWidth);
        return {};
      }
      values[i / kWidth][i % kWidth] = numbers[i];
    }
    return values;
  }

  // A vector that is a unit already keeps its bits.
  static std::vector<glm::vec3> Normalised(std::vector<glm::vec3> normals) {
    for (glm::vec3& normal : normals) {
      const float length = glm::length(normal);
      if (length > 0 && std::abs(length - 1) > 1e-5f) normal /= length;
    }
    return normals;
  }

  void ReadTriangles() {
    const int count = message_.index_deltas_size();
    if (count == 0 || count % 3 != 0) Fail("has ", count, " indices, not three for each triangle");
    out_.indices.reserve(count);
    uint32_t index = 0;
    for (int i = 0; i < count && status_.ok(); ++i) {
      index += static_cast<uint32_t>(message_.index_deltas(i));
      if (index >= vertices_) {
        return Fail("has the index ", index, " in triangle ", i / 3, ", but ", vertices_,
                    " vertices");
      }
      out_.indices.push_back(index);
      if (i % 3 < 2) continue;
      const auto corner = [&](int back) {
        return glm::dvec3(out_.positions[out_.indices[i - back]]);
      };
      if (glm::cross(corner(1) - corner(2), corner(0) - corner(2)) == glm::dvec3(0)) {
        Fail("has a degenerate triangle: number ", i / 3, " has no area");
      }
    }
  }

  Rig ReadRig(const v1::Rig& message) {
    Rig rig;
    rig.positions = PerVertex<glm::vec3>("bind position", message.positions());
    rig.normals = Normalised(PerVertex<glm::vec3>("bind normal", message.normals()));
    if (!rig.normals.empty() && out_.normals.empty()) Fail("has bind normals, but no normals");
    for (const v1::Floats& target : message.morph_targets()) {
      if (target.values().empty()) Fail("has an empty morph target");
      if (!status_.ok()) break;
      rig.morph_targets.push_back(PerVertex<glm::vec3>("morph target", target.values()));
    }
    ReadJoints(message, rig);
    return rig;
  }

  void ReadJoints(const v1::Rig& message, Rig& rig) {
    rig.influences = message.influences();
    const size_t count = vertices_ * rig.influences;
    if (rig.influences > edit_limits::kInfluences) {
      return Fail("has ", rig.influences, " joints a vertex; the limit is ",
                  edit_limits::kInfluences);
    }
    if (std::cmp_not_equal(message.joints_size(), count) ||
        std::cmp_not_equal(message.weights_size(), count)) {
      return Fail("needs ", rig.influences, " joints and as many weights for each vertex");
    }
    for (const uint32_t joint : message.joints()) {
      if (joint >= edit_limits::kJoints)
        return Fail("has the joint ", joint, "; the limit is ", edit_limits::kJoints);
      rig.joints.push_back(joint);
    }
    rig.weights.assign(message.weights().begin(), message.weights().end());
    for (size_t first = 0; first < count; first += rig.influences) {
      const std::span<float> weights(&rig.weights[first], rig.influences);
      const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
      if (!(total > 0 && std::isfinite(total)) || std::ranges::min(weights) < 0) {
        return Fail("has weights at vertex ", first / rig.influences,
                    " that are negative, not finite or all zero");
      }
      for (float& weight : weights) weight = static_cast<float>(weight / total);
    }
  }

  const v1::GeometryAsset& message_;
  size_t vertices_;
  Primitive out_;
  absl::Status status_;
};

template <typename... Arrays>
uint64_t ArrayBytes(const Arrays&... arrays) {
  return (... + (arrays.size() * sizeof(arrays[0])));
}

}  // namespace

absl::StatusOr<Primitive> ReadGeometryAsset(const v1::GeometryAsset& message) {
  return GeometryReader(message).Read();
}

void WriteGeometryAsset(const Primitive& primitive, v1::GeometryAsset* out) {
  AddFloats(out->mutable_positions(), primitive.positions);
  AddFloats(out->mutable_normals(), primitive.normals);
  AddFloats(out->mutable_uv0(), primitive.uvs[0]);
  AddFloats(out->mutable_uv1(), primitive.uvs[1]);
  AddFloats(out->mutable_colors(), primitive.colors);
  uint32_t last = 0;
  for (const uint32_t index : primitive.indices) {
    out->add_index_deltas(static_cast<int32_t>(index - last));
    last = index;
  }
  if (primitive.rig == nullptr) return;
  const Rig& rig = *primitive.rig;
  v1::Rig* message = out->mutable_rig();
  AddFloats(message->mutable_positions(), rig.positions);
  AddFloats(message->mutable_normals(), rig.normals);
  message->set_influences(rig.influences);
  message->mutable_joints()->Add(rig.joints.begin(), rig.joints.end());
  AddFloats(message->mutable_weights(), rig.weights);
  for (const auto& target : rig.morph_targets) {
    AddFloats(message->add_morph_targets()->mutable_values(), target);
  }
}

uint64_t GeometryBytes(const Primitive& p) {
  uint64_t bytes = ArrayBytes(p.positions, p.normals, p.uvs[0], p.uvs[1], p.colors, p.indices);
  if (p.rig == nullptr) return bytes;
  for (const auto& target : p.rig->morph_targets) bytes += ArrayBytes(target);
  return bytes + ArrayBytes(p.rig->positions, p.rig->normals, p.rig->joints, p.rig->weights);
}

}  // namespace remora
