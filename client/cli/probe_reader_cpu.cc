// Reads the client's own cells, with the shaders' filter compiled as C++.
#include "client/cli/probe_reader.h"
#include "client/conversions.h"

namespace remora::cli {
namespace {

class CpuReader final : public ProbeReader {
 public:
  CpuReader(const Client& client, Options options) : client_(client), options_(options) {}

  absl::StatusOr<std::vector<ProbeReading>> Read(std::span<const ProbePoint> points) override {
    std::vector<ProbeReading> readings;
    for (const ProbePoint& point : points) readings.push_back(ReadAt(point));
    return readings;
  }

 private:
  [[nodiscard]] ProbeReading ReadAt(const ProbePoint& point) const {
    RemoraSpot spot{ToPublic(point.position_m), ToPublic(Direction(point.normal))};
    if (options_.as_viewed) spot.footprint_m = client_.FootprintAt(spot.position_m);
    const RemoraReading cells = client_.Lookup(spot);
    if (!options_.reflections) return {ToGlm(cells.irradiance_lux), cells.found != 0};
    const vec3 nits = ToGlm(client_.Reflect(spot, ToPublic(Direction(point.direction)),
                                            static_cast<float>(point.roughness)));
    return {nits, cells.found != 0 || nits != vec3(0)};
  }

  const Client& client_;
  Options options_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ProbeReader>> ProbeReader::Create(Client& client, Options options) {
  return std::make_unique<CpuReader>(client, options);
}

}  // namespace remora::cli
