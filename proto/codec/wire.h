// The project's values in stream.proto's messages, and back. Readers check what they read.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/codec/demand.h"
#include "remora/v1/stream.pb.h"

namespace remora {

// What gRPC and HTTP/2 add to a message.
inline constexpr size_t kFramingBytes = 5 + 9;

// The largest serialised SceneState that a stream carries.
inline constexpr size_t kMaxSceneStateBytes = size_t{1} << 28;

template <typename Vector>
bool IsFiniteVector(const Vector& v) {
  return !glm::any(glm::isnan(v)) && !glm::any(glm::isinf(v));
}

// A length or a time that can be: finite, and not negative.
inline bool IsFiniteSize(float value) { return std::isfinite(value) && value >= 0; }

// RESOURCE_EXHAUSTED, in words such as "17 views, and the limit is 16".
absl::Status OverLimit(size_t count, const char* what, size_t limit);

// The unit vector along `v`, however long or short, or zero if it is zero or not finite.
vec3 UnitOrZero(vec3 v);

template <typename Number>
void AppendVector(glm::vec<3, Number> v, google::protobuf::RepeatedField<Number>* numbers) {
  for (int i = 0; i < 3; ++i) numbers->Add(v[i]);
}

template <typename Number>
glm::vec<3, Number> VectorAt(const google::protobuf::RepeatedField<Number>& numbers, int index) {
  return {numbers[3 * index], numbers[3 * index + 1], numbers[3 * index + 2]};
}

void WriteLattice(const Lattice& lattice, v1::CellLattice* message);
absl::StatusOr<Lattice> ReadLattice(const v1::CellLattice& message);

// INVALID_ARGUMENT for a number that is not finite or is negative where it can't be, and
// RESOURCE_EXHAUSTED for too many.
absl::Status CheckViews(std::span<const ViewRequest> views);
absl::Status CheckSpots(std::span<const SpotRequest> spots);

// What is read has unit or zero directions, and resolution scales within their range.
void WriteViews(std::span<const ViewRequest> views, v1::InterestUpdate* message);
absl::StatusOr<std::vector<ViewRequest>> ReadViews(const v1::InterestUpdate& message);
void WriteSpots(std::span<const SpotRequest> spots, v1::SpotBatch* message);
absl::StatusOr<std::vector<SpotRequest>> ReadSpots(const v1::SpotBatch& message);

// Ids as ascending differences.
void WriteBrickIds(std::vector<BrickId> ids, google::protobuf::RepeatedField<uint64_t>* steps);
absl::StatusOr<std::vector<BrickId>> ReadBrickIds(
    const google::protobuf::RepeatedField<uint64_t>& steps);

}  // namespace remora
