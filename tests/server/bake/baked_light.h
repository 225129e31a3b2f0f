// A baked file, read through the filter that clients use.
#pragma once

#include <filesystem>
#include <span>
#include <unordered_map>
#include <vector>

#include "proto/files/cache_file.h"
#include "server/world/world.h"
#include "shaders/filter.h"

namespace remora::test {

// Throws for a file that does not open.
struct BakedLight {
  explicit BakedLight(const std::filesystem::path& path) : bytes(file_size(path)) {
    const auto file = CacheReader::Open(path).value();
    lattice = file->info().lattice;
    for (const RegionId region : file->regions()) {
      const std::vector<KeyedCell> read = file->ReadCells(region).value();
      for (const KeyedCell& cell : read) cells[cell.key] = cell.cell;
    }
  }

  [[nodiscard]] RemoraLight Read(const Spot& spot) const { return Read(spot, spot.normal); }
  [[nodiscard]] RemoraLight Read(const Spot& spot, vec3 shading_normal) const {
    Filter filter(lattice, [this](Key key) {
      const auto cell = cells.find(key);
      return cell == cells.end() ? RemoraNoCell() : cell->second;
    });
    return filter.Sample(spot.position_m, spot.normal, shading_normal, spot.footprint_m);
  }

  [[nodiscard]] std::vector<vec3> Read(std::span<const Spot> spots) const {
    std::vector<vec3> lux;
    for (const Spot& spot : spots) lux.push_back(Read(spot).irradiance);
    return lux;
  }

  size_t bytes;
  Lattice lattice;
  std::unordered_map<Key, RemoraCell> cells;
};

}  // namespace remora::test
