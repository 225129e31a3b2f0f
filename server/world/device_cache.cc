#include "server/world/device_cache.h"

#include <algorithm>

namespace remora {
namespace {

// There is a guide for this many of the table's cells. With fewer guides, blocks share one and aim
// worse; more cost 1.6 kB each.
constexpr uint32_t kCellsPerGuide = 16;
constexpr uint32_t kFewestGuides = 1 << 8;
constexpr uint32_t kMostGuides = 1 << 16;  // A path keeps its guide's index in 16 bits.

}  // namespace

DeviceCache::DeviceCache(Device& device, uint32_t cells, float cell_size_m)
    : device_(device),
      grid_{cell_size_m},
      keys_(device, cells),
      record_of_slot_(device, cells),
      records_(device, 1),
      state_(device, cells),
      bounce_(device, cells),
      points_(device, size_t{cells} * kPointsPerCell),
      middle_(device, cells),
      light_at_points_(device, points_.size()),
      fresh_(device, cells),
      history_(device, cells),
      row_(device, cells),
      shown_(device, cells),
      prior_(device, cells),
      counts_(device, cells),
      published_(device, cells),
      tints_(device, cells),
      foci_tried_(device, cells),
      guides_(device, std::clamp(cells / kCellsPerGuide, kFewestGuides, kMostGuides)),
      guide_training_(device, guides_.size()) {}

void DeviceCache::AllowSubmittedSamples() {
  if (submitted_.size() == 0) submitted_ = Buffer<SubmittedTally>(device_, keys_.size());
}

void DeviceCache::AllowEdits() {
  if (past_.size() == 0) past_ = Buffer<CellPast>(device_, keys_.size());
  if (checks_.size() == 0) checks_ = Buffer<CellCheck>(device_, keys_.size());
}

void DeviceCache::ForbidEdits() {
  past_ = {};
  checks_ = {};
}

CellTable DeviceCache::cells() const {
  return {.grid = grid_,
          .table = {keys_.array()},
          .record_of_slot = record_of_slot_.data(),
          .records = records_.data(),
          .state = state_.data(),
          .bounce = bounce_.data()};
}

CellLight DeviceCache::light() const {
  return {.at_points = light_at_points_.data(),
          .fresh = fresh_.data(),
          .history = history_.data(),
          .row = row_.data(),
          .shown = shown_.data(),
          .prior = prior_.data(),
          .counts = counts_.data(),
          .published = published_.data(),
          .tints = tints_.data(),
          .foci_tried = foci_tried_.data(),
          .submitted = submitted_.data(),
          .past = past_.data(),
          .checks = checks_.data()};
}

}  // namespace remora
