// Reads the client's Vulkan table through remora.glsl, as a game would.
#include <array>
#include <map>

#include "client/cli/probe_reader.h"
#include "client/conversions.h"
#include "client/mirror/light_meter.h"

namespace remora::cli {
namespace {

// No frame rate is at stake, so cells move faster than in a game. Fewer make a long list slow, and
// more only take more upload memory.
constexpr uint32_t kProbeCellsPerUpdate = 1 << 16;
// A shader takes positions as floats, relative to an origin. So points are read in cubes of this
// side, each from its own centre. Larger cubes round positions by more than these 15 micrometres;
// smaller ones take more submissions.
constexpr double kCubeSideM = 512;
// Points beyond this distance from the lattice's origin, where it has no cells, share cubes.
constexpr double kFarthestCubeM = 1e8;

class VulkanReader final : public ProbeReader {
 public:
  VulkanReader(const Client& client, Options options, std::unique_ptr<gpu::Gpu> gpu, Mirror mirror,
               LightMeter meter)
      : client_(client),
        options_(options),
        gpu_(std::move(gpu)),
        mirror_(std::move(mirror)),
        meter_(std::move(meter)) {}

  absl::StatusOr<std::vector<ProbeReading>> Read(std::span<const ProbePoint> points) override {
    const dvec3 lattice_origin_m = ToGlm(client_.state().lattice_origin_m);
    std::map<std::array<double, 3>, std::vector<size_t>> cubes;
    for (size_t i = 0; i < points.size(); ++i) {
      const dvec3 offset_m =
          clamp(points[i].position_m - lattice_origin_m, -kFarthestCubeM, kFarthestCubeM);
      const dvec3 centre_m = lattice_origin_m + kCubeSideM * round(offset_m / kCubeSideM);
      cubes[{centre_m.x, centre_m.y, centre_m.z}].push_back(i);
    }
    std::vector<ProbeReading> readings(points.size());
    for (const auto& [centre_m, members] : cubes) {
      const dvec3 origin_m(centre_m[0], centre_m[1], centre_m[2]);
      std::vector<MeterQuery> queries;
      for (const size_t i : members) queries.push_back(QueryFor(points[i], origin_m));
      if (absl::Status status = CatchUp(*gpu_, mirror_, origin_m); !status.ok()) return status;
      std::vector<MeterAnswer> answers;
      REMORA_GET(answers, meter_.Read(queries));
      for (size_t k = 0; k < members.size(); ++k) {
        readings[members[k]] = {answers[k].irradiance_lux, answers[k].found != 0};
      }
    }
    return readings;
  }

 private:
  [[nodiscard]] MeterQuery QueryFor(const ProbePoint& point, dvec3 origin_m) const {
    const vec3 normal = Direction(point.normal);
    return {vec3(clamp(point.position_m - origin_m, -1e15, 1e15)),
            options_.as_viewed ? MeterQuery::kViewFootprint : 0, normal,
            options_.reflections ? Direction(point.direction) : normal,
            static_cast<float>(point.roughness)};
  }

  const Client& client_;
  Options options_;
  std::unique_ptr<gpu::Gpu> gpu_;
  Mirror mirror_;
  LightMeter meter_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ProbeReader>> ProbeReader::Create(Client& client, Options options) {
  std::unique_ptr<gpu::Gpu> gpu;
  REMORA_GET(gpu, gpu::Gpu::Create());
  RemoraMirrorOptions mirror_options = gpu->mirror_options();
  mirror_options.frames_in_flight = 1;
  mirror_options.cells_per_update = kProbeCellsPerUpdate;
  Result<Mirror> mirror = Mirror::Create(client, mirror_options);
  if (!mirror.ok()) return ToAbsl(mirror.status());
  LightMeter meter;
  REMORA_GET(meter, options.reflections ? LightMeter::ForReflections(*gpu, *mirror)
                                        : LightMeter::Create(*gpu, mirror->descriptor()));
  auto reader = std::make_unique<VulkanReader>(client, options, std::move(gpu), *std::move(mirror),
                                               std::move(meter));
  // Drivers compile shaders at first use.
  const ProbePoint anywhere{.normal = {0, 1, 0}};
  if (const auto warm = reader->Read({&anywhere, 1}); !warm.ok()) return warm.status();
  return reader;
}

}  // namespace remora::cli
