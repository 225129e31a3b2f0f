#include "server/scene/gltf/meshes.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"
#include "server/scene/gltf/accessor.h"
#include "server/scene/gltf/draco.h"

namespace remora::gltf {
namespace {

constexpr uint64_t kTriangleList = 4;
constexpr uint64_t kTriangleStrip = 5;
constexpr uint64_t kTriangleFan = 6;

// A shorter normal counts as missing: its squares could underflow in a float.
constexpr float kMinNormalLength = 1e-12f;

bool HasTriangles(const Json& primitive) {
  const uint64_t mode = primitive["mode"].Count(kTriangleList);
  if (mode > kTriangleFan) primitive["mode"].Fail("is no mode of glTF");
  return mode >= kTriangleList && primitive["attributes"]["POSITION"];
}

uint64_t TrianglesOf(uint64_t mode, uint64_t indices) {
  return mode == kTriangleList ? indices / 3 : std::max<uint64_t>(indices, 2) - 2;
}

// False for NaN too.
template <typename Vector>
bool WithinRange(Vector v) {
  return glm::all(glm::lessThanEqual(glm::abs(v), Vector(kMaxCoordinate)));
}

glm::vec3 UnitOrZero(glm::vec3 normal) {
  const bool usable = WithinRange(normal) && glm::length(normal) > kMinNormalLength;
  return usable ? glm::normalize(normal) : glm::vec3(0);
}

// The weights and joints of one vertex.
using Influences = absl::InlinedVector<std::pair<float, uint16_t>, 4>;

// A vertex keeps its heaviest joints, and one that has none follows the first.
void SetInfluences(std::vector<Influences> vertices, Rig& rig) {
  for (Influences& vertex : vertices) {
    if (vertex.empty()) vertex.push_back({1, 0});
    std::ranges::sort(vertex, std::greater());
    rig.influences = std::clamp<uint32_t>(vertex.size(), rig.influences, edit_limits::kInfluences);
  }
  for (Influences& vertex : vertices) {
    vertex.resize(rig.influences);
    double total = 0;
    for (const auto& [weight, joint] : vertex) total += weight;
    for (const auto& [weight, joint] : vertex) {
      rig.joints.push_back(joint);
      rig.weights.push_back(static_cast<float>(weight / total));
    }
  }
}

class PrimitiveReader {
 public:
  PrimitiveReader(Document& document, const Json& json)
      : document_(document),
        json_(json),
        compressed_(json.Extension("KHR_draco_mesh_compression")) {
    if (!compressed_) return;
    const auto count = [&](const Json& index) {
      return index ? document.Follow(index, "accessors")["count"].Count() : 0;
    };
    draco_.emplace(document, compressed_,
                   std::max(count(json["indices"]), count(json["attributes"]["POSITION"])));
  }

  Primitive Read(const FilePose& pose) {
    out_.material =
        static_cast<int>(json_["material"] ? json_["material"].IndexInto(document_["materials"])
                                           : document_["materials"].size());
    const Accessor positions = Open("POSITION", 3, 3);
    vertex_count_ = positions.size();
    ReadTriangles();
    PickVertices();
    out_.positions = Gather<glm::vec3>(positions, json_["attributes"]["POSITION"]);
    out_.normals = Attribute<glm::vec3>("NORMAL", 3);
    out_.uvs = {Attribute<glm::vec2>("TEXCOORD_0", 2), Attribute<glm::vec2>("TEXCOORD_1", 2)};
    out_.colors = Attribute<glm::vec4>("COLOR_0", 3);
    if (!pose.joints.empty() || json_["targets"].size() > 0) ReadRig(pose);
    CheckPositions();
    DropDegenerateTriangles();
    MendAttributes();
    return std::move(out_);
  }

 private:
  Accessor Open(const std::string& name, int min_width, int max_width) {
    const Json index = json_["attributes"][name];
    if (const Json id = compressed_["attributes"][name]) {
      return draco_->Attribute(id, document_.Follow(index, "accessors")["normalized"].Bool(false));
    }
    return {document_, index, min_width, max_width};
  }

  void ReadTriangles() {
    std::optional<Accessor> indices;
    if (draco_) {
      indices = draco_->Indices();
    } else if (json_["indices"]) {
      indices.emplace(document_, json_["indices"], 1, 1);
      if (!indices->holds_indices()) json_["indices"].Fail("must be unsigned integers");
    }
    const uint64_t mode = draco_ ? kTriangleList : json_["mode"].Count(kTriangleList);
    const uint64_t triangles = TrianglesOf(mode, indices ? indices->size() : vertex_count_);
    document_.Charge(12 * triangles);
    out_.indices.reserve(3 * triangles);
    const auto add = [&](size_t a, size_t b, size_t c) {
      for (const size_t at : {a, b, c}) {
        const uint32_t index = indices ? indices->ReadIndex(at) : at;
        if (index >= vertex_count_) {
          json_["indices"].Fail(absl::StrCat("has ", index, " at element ", at,
                                             ", out of range for ", vertex_count_, " vertices"));
        }
        out_.indices.push_back(index);
      }
    };
    for (size_t i = 0; i < triangles; ++i) {
      if (mode == kTriangleList) add(3 * i, 3 * i + 1, 3 * i + 2);
      if (mode == kTriangleStrip) add(i, i + 1 + i % 2, i + 2 - i % 2);
      if (mode == kTriangleFan) add(i + 1, i + 2, 0);
    }
  }

  // Some exporters point every primitive at one array of all vertices. Each takes only its own.
  void PickVertices() {
    if (vertex_count_ <= out_.indices.size()) {
      vertices_.resize(vertex_count_);
      std::iota(vertices_.begin(), vertices_.end(), 0);
      return;
    }
    vertices_ = out_.indices;
    std::sort(vertices_.begin(), vertices_.end());
    vertices_.erase(std::unique(vertices_.begin(), vertices_.end()), vertices_.end());
    for (uint32_t& index : out_.indices) {
      index = std::lower_bound(vertices_.begin(), vertices_.end(), index) - vertices_.begin();
    }
  }

  template <typename Vector>
  std::vector<Vector> Gather(const Accessor& accessor, const Json& index) {
    if (accessor.size() < vertex_count_) {
      index.Fail(
          absl::StrCat("has ", accessor.size(), " elements for ", vertex_count_, " vertices"));
    }
    document_.Charge(sizeof(Vector) * vertices_.size());
    std::vector<Vector> values;
    values.reserve(vertices_.size());
    for (const uint32_t vertex : vertices_) values.emplace_back(accessor.Read(vertex));
    return values;
  }

  template <typename Vector>
  std::vector<Vector> Attribute(const std::string& name, int min_width) {
    const Json index = json_["attributes"][name];
    if (!index) return {};
    return Gather<Vector>(Open(name, min_width, Vector::length()), index);
  }

  // The primitive's own arrays are left in the file's pose. Saved files hold a hash of them, so the
  // arithmetic of Morph and Skin must stay as it is.
  void ReadRig(const FilePose& pose) {
    document_.Charge(sizeof(glm::vec3) * (out_.positions.size() + out_.normals.size()));
    Rig rig;
    rig.positions = out_.positions;
    rig.normals = out_.normals;
    Morph(pose.morph_weights);
    if (!pose.joints.empty()) SetInfluences(Skin(pose.joints), rig);
    ReadMorphTargets(rig);
    if (!std::ranges::all_of(rig.positions, WithinRange<glm::vec3>)) return;
    for (glm::vec3& normal : rig.normals) normal = UnitOrZero(normal);
    if (rig.positions == out_.positions && rig.normals == out_.normals) {
      rig.positions = rig.normals = {};
    }
    out_.rig = std::make_shared<Rig>(std::move(rig));
  }

  void Morph(const std::vector<float>& weights) {
    const Json targets = json_["targets"];
    for (size_t t = 0; t < std::min(weights.size(), targets.size()); ++t) {
      const auto add = [&](const Json& index, std::vector<glm::vec3>& values) {
        if (weights[t] == 0 || !index) return;
        const auto deltas = Gather<glm::vec3>(Accessor(document_, index, 3, 3), index);
        for (size_t i = 0; i < values.size(); ++i) values[i] += weights[t] * deltas[i];
      };
      add(targets[t]["POSITION"], out_.positions);
      add(targets[t]["NORMAL"], out_.normals);
    }
  }

  // A damaged target that has no weight in the file is no reason to refuse the scene.
  void ReadMorphTargets(Rig& rig) {
    const Json targets = json_["targets"];
    for (size_t t = 0; t < std::min<size_t>(targets.size(), edit_limits::kJoints); ++t) {
      document_.Charge(sizeof(glm::vec3) * vertices_.size());
      std::vector<glm::vec3>& offsets = rig.morph_targets.emplace_back(vertices_.size());
      try {
        const Json index = targets[t]["POSITION"];
        if (index) offsets = Gather<glm::vec3>(Accessor(document_, index, 3, 3), index);
      } catch (const Error& error) {
        document_.Warn(absl::StrCat(error.what(), "; that morph target moves nothing"));
      }
      for (glm::vec3& offset : offsets) offset = WithinRange(offset) ? offset : glm::vec3(0);
    }
  }

  // Returns the joints that have any weight, for each vertex.
  std::vector<Influences> Skin(const std::vector<glm::mat4>& joints) {
    std::vector<glm::mat4> blends(vertices_.size(), glm::mat4(0));
    std::vector<Influences> influences(vertices_.size());
    for (int set = 0; json_["attributes"][absl::StrCat("JOINTS_", set)]; ++set) {
      const auto bones = Attribute<glm::vec4>(absl::StrCat("JOINTS_", set), 4);
      const auto weights = Attribute<glm::vec4>(absl::StrCat("WEIGHTS_", set), 4);
      for (size_t i = 0; i < weights.size(); ++i) {
        for (int k = 0; k < 4; ++k) {
          if (weights[i][k] == 0) continue;
          if (!(bones[i][k] >= 0 && bones[i][k] < static_cast<double>(joints.size()))) {
            json_.Fail(absl::StrCat("has a joint out of range at vertex ", vertices_[i]));
          }
          const auto joint = static_cast<size_t>(bones[i][k]);
          blends[i] += weights[i][k] * joints[joint];
          if (weights[i][k] > 0 && joint < edit_limits::kJoints)
            influences[i].push_back({weights[i][k], joint});
        }
      }
    }
    for (size_t i = 0; i < blends.size(); ++i) {
      const float total_weight = blends[i][3][3];
      const glm::mat4 m = total_weight != 0 ? blends[i] / total_weight : joints[0];
      out_.positions[i] = m * glm::vec4(out_.positions[i], 1);
      if (!out_.normals.empty()) out_.normals[i] = out_.normals[i] * glm::inverse(glm::mat3(m));
    }
    return influences;
  }

  void CheckPositions() const {
    for (size_t i = 0; i < vertices_.size(); ++i) {
      if (WithinRange(out_.positions[i])) continue;
      json_.Fail(absl::StrCat("has a position that is not finite, or beyond ", kMaxCoordinate,
                              ", at vertex ", vertices_[i]));
    }
  }

  [[nodiscard]] glm::dvec3 FaceNormal(size_t first_index) const {
    const auto corner = [&](size_t k) {
      return glm::dvec3(out_.positions[out_.indices[first_index + k]]);
    };
    return glm::cross(corner(1) - corner(0), corner(2) - corner(0));
  }

  void DropDegenerateTriangles() {
    size_t kept = 0;
    for (size_t i = 0; i < out_.indices.size(); i += 3) {
      if (FaceNormal(i) == glm::dvec3(0)) continue;
      for (size_t k = 0; k < 3; ++k) out_.indices[kept++] = out_.indices[i + k];
    }
    out_.indices.resize(kept);
  }

  // Exporters write NaN and zero where a normal or a UV is undefined. That's no reason to refuse.
  void MendAttributes() {
    for (auto& uvs : out_.uvs) {
      for (glm::vec2& uv : uvs) uv = WithinRange(uv) ? uv : glm::vec2(0);
    }
    for (glm::vec4& color : out_.colors) {
      color = WithinRange(color) ? glm::clamp(color, 0.f, 1.f) : glm::vec4(1);
    }
    for (glm::vec3& normal : out_.normals) normal = UnitOrZero(normal);
    for (size_t i = 0; i < out_.indices.size() && !out_.normals.empty(); ++i) {
      glm::vec3& normal = out_.normals[out_.indices[i]];
      if (normal == glm::vec3(0)) normal = glm::normalize(FaceNormal(i - i % 3));
    }
  }

  Document& document_;
  Json json_;
  Json compressed_;
  std::optional<DracoMesh> draco_;
  size_t vertex_count_ = 0;
  std::vector<uint32_t> vertices_;  // For each vertex of `out_`, the file's.
  Primitive out_;
};

}  // namespace

uint64_t StatedTriangles(const Document& document, const Json& mesh) {
  const Json primitives = mesh["primitives"];
  uint64_t triangles = 0;
  for (size_t i = 0; i < primitives.size() && triangles <= document.limits().triangles; ++i) {
    const Json primitive = primitives[i];
    if (!HasTriangles(primitive)) continue;
    const Json index =
        primitive["indices"] ? primitive["indices"] : primitive["attributes"]["POSITION"];
    triangles += TrianglesOf(primitive["mode"].Count(kTriangleList),
                             document.Follow(index, "accessors")["count"].Count());
  }
  return triangles;
}

Mesh ReadMesh(Document& document, const Json& mesh, const FilePose& pose) {
  Mesh out;
  const Json primitives = mesh["primitives"];
  for (size_t i = 0; i < primitives.size(); ++i) {
    document.Charge(sizeof(Primitive));
    if (!HasTriangles(primitives[i])) continue;
    Primitive primitive = PrimitiveReader(document, primitives[i]).Read(pose);
    if (!primitive.indices.empty()) out.primitives.push_back(std::move(primitive));
  }
  out.rest = {{pose.joints.begin(), pose.joints.end()}, pose.morph_weights};
  for (const Primitive& primitive : out.primitives) {
    const size_t targets = primitive.rig != nullptr ? primitive.rig->morph_targets.size() : 0;
    if (targets > out.rest.morph_weights.size()) out.rest.morph_weights.resize(targets);
  }
  return out;
}

}  // namespace remora::gltf
