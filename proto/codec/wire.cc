#include "proto/codec/wire.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"

namespace remora {

absl::Status OverLimit(size_t count, const char* what, size_t limit) {
  return absl::ResourceExhaustedError(absl::StrCat(count, " ", what, ", and the limit is ", limit));
}

vec3 UnitOrZero(vec3 v) {
  return IsFiniteVector(v) && v != vec3(0) ? vec3(normalize(dvec3(v))) : vec3(0);
}

void WriteLattice(const Lattice& lattice, v1::CellLattice* message) {
  AppendVector(lattice.origin_m, message->mutable_origin_m());
  message->set_cell_size_m(lattice.cell_size_m);
}

absl::StatusOr<Lattice> ReadLattice(const v1::CellLattice& message) {
  if (message.origin_m_size() != 3 || !IsFiniteVector(VectorAt(message.origin_m(), 0)) ||
      !std::isnormal(message.cell_size_m()) || message.cell_size_m() < 0) {
    return absl::InvalidArgumentError("a lattice needs a finite origin and a positive cell size");
  }
  return Lattice{VectorAt(message.origin_m(), 0), message.cell_size_m()};
}

absl::Status CheckViews(std::span<const ViewRequest> views) {
  if (views.size() > kMaxViews) return OverLimit(views.size(), "views", kMaxViews);
  for (const ViewRequest& view : views) {
    if (!IsFiniteVector(view.position_m) || !IsFiniteVector(view.forward) ||
        !IsFiniteVector(view.velocity_m_s) || !IsFiniteSize(view.resolution_scale)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "view ", &view - views.data(), " has a number that is not finite, or a negative scale"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckSpots(std::span<const SpotRequest> spots) {
  if (spots.size() > kMaxSpots) return OverLimit(spots.size(), "spots", kMaxSpots);
  for (const SpotRequest& spot : spots) {
    if (!IsFiniteVector(spot.position_m) || !IsFiniteVector(spot.normal) ||
        !IsFiniteSize(spot.footprint_m) || !IsFiniteVector(spot.velocity_m_s)) {
      return absl::InvalidArgumentError(
          absl::StrCat("spot ", &spot - spots.data(),
                       " has a number that is not finite, or a negative footprint"));
    }
  }
  return absl::OkStatus();
}

void WriteViews(std::span<const ViewRequest> views, v1::InterestUpdate* message) {
  for (const ViewRequest& view : views) {
    v1::View& out = *message->add_views();
    AppendVector(view.position_m, out.mutable_position_m());
    AppendVector(view.forward, out.mutable_forward());
    AppendVector(view.velocity_m_s, out.mutable_velocity_m_s());
    out.set_resolution_scale(view.resolution_scale);
  }
}

absl::StatusOr<std::vector<ViewRequest>> ReadViews(const v1::InterestUpdate& message) {
  std::vector<ViewRequest> views;
  for (const v1::View& view : message.views()) {
    const int forward = view.forward_size();
    const int velocity = view.velocity_m_s_size();
    if (view.position_m_size() != 3 || (forward != 0 && forward != 3) ||
        (velocity != 0 && velocity != 3)) {
      return absl::InvalidArgumentError("a view's vectors need three numbers each");
    }
    views.push_back(
        {VectorAt(view.position_m(), 0), forward == 0 ? vec3(0) : VectorAt(view.forward(), 0),
         velocity == 0 ? vec3(0) : VectorAt(view.velocity_m_s(), 0), view.resolution_scale()});
  }
  if (absl::Status status = CheckViews(views); !status.ok()) return status;
  for (ViewRequest& view : views) {
    view.forward = UnitOrZero(view.forward);
    view.resolution_scale = view.bounded_scale();
  }
  return views;
}

void WriteSpots(std::span<const SpotRequest> spots, v1::SpotBatch* message) {
  const bool any_moves = std::ranges::any_of(
      spots, [](const SpotRequest& spot) { return spot.velocity_m_s != vec3(0); });
  for (const SpotRequest& spot : spots) {
    if (any_moves) AppendVector(spot.velocity_m_s, message->mutable_velocities_m_s());
    AppendVector(spot.position_m, message->mutable_positions_m());
    AppendVector(spot.normal, message->mutable_normals());
    message->add_footprints_m(spot.footprint_m);
  }
}

absl::StatusOr<std::vector<SpotRequest>> ReadSpots(const v1::SpotBatch& message) {
  const int count = message.footprints_m_size();
  if (message.positions_m_size() != 3 * count || message.normals_size() != 3 * count) {
    return absl::InvalidArgumentError("a spot needs a position, a normal and a footprint");
  }
  const bool any_moves = !message.velocities_m_s().empty();
  if (any_moves && message.velocities_m_s_size() != 3 * count) {
    return absl::InvalidArgumentError("either every spot has a velocity or none has");
  }
  std::vector<SpotRequest> spots(count);
  for (int i = 0; i < count; ++i) {
    spots[i] = {VectorAt(message.positions_m(), i), VectorAt(message.normals(), i),
                message.footprints_m(i),
                any_moves ? VectorAt(message.velocities_m_s(), i) : vec3(0)};
  }
  if (absl::Status status = CheckSpots(spots); !status.ok()) return status;
  for (SpotRequest& spot : spots) spot.normal = UnitOrZero(spot.normal);
  return spots;
}

void WriteBrickIds(std::vector<BrickId> ids, google::protobuf::RepeatedField<uint64_t>* steps) {
  std::sort(ids.begin(), ids.end());
  BrickId last = 0;
  for (const BrickId id : ids) steps->Add(id - std::exchange(last, id));
}

absl::StatusOr<std::vector<BrickId>> ReadBrickIds(
    const google::protobuf::RepeatedField<uint64_t>& steps) {
  std::vector<BrickId> ids;
  BrickId id = 0;
  for (const uint64_t step : steps) {
    id += step;
    if (!IsBrickId(id) || (!ids.empty() && id <= ids.back())) {
      return absl::DataLossError("a damaged list of bricks");
    }
    ids.push_back(id);
  }
  return ids;
}

}  // namespace remora
