// A spectator has a viewer's token. It takes pictures and reads light meters, over several frames.
#pragma once

#include <remora/sky.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <string>

#include "blocks.h"
#include "ray_caster.h"

class Spectator {
 public:
  Spectator(const RemoraClientOptions& options, std::filesystem::path folder)
      : client_(Check(remora::Client::Open(options))), folder_(std::move(folder)) {
    Check(client_.SetSpots(kMeters));
    std::puts("moment,torches,yard_lux,hut_lux");
  }

  // Starts a picture of the world as it is from `revision` on.
  void Shoot(std::string name, const Camera& camera, uint64_t revision) {
    name_ = std::move(name);
    camera_ = camera;
    revision_ = revision;
    phase_ = Phase::kWaitingForScene;
  }

  void Frame() {
    const RemoraClientState state = client_.state();
    if (phase_ == Phase::kWaitingForScene && state.revision >= revision_) {
      AskForLight();
      phase_ = Phase::kWaitingForLight;
    } else if (phase_ == Phase::kWaitingForLight && direct_.done() && LightIsGood(state)) {
      Check(direct_.status());
      WritePicture(Shade());
      std::printf("%s,%zu,%.4g,%.4g\n", name_.c_str(), scene_->light_count - 1, Luminance(LuxAt(0)),
                  Luminance(LuxAt(1)));
      std::fflush(stdout);
      phase_ = Phase::kIdle;
    }
  }

  [[nodiscard]] bool idle() const { return phase_ == Phase::kIdle; }

  [[nodiscard]] bool SeesThingsOf(std::string_view player) const {
    const std::shared_ptr<const RemoraScene> scene = client_.scene();
    return scene != nullptr &&
           std::any_of(scene->nodes, scene->nodes + scene->node_count,
                       [&](const RemoraSceneNode& node) { return node.owner == player; });
  }

 private:
  enum class Phase : uint8_t { kIdle, kWaitingForScene, kWaitingForLight };

  // Finer cells make a sharper picture, and are slow without a GPU.
  static constexpr float kFootprintM = 0.5f;
  // On the ground behind the wall's place, and at the back of the hut.
  static constexpr std::array<RemoraSpot, 2> kMeters = {
      {{.position_m = {3, 0, 1.4}, .normal = {0, 1, 0}, .footprint_m = kFootprintM},
       {.position_m = {-2, 0, -2}, .normal = {0, 1, 0}, .footprint_m = kFootprintM}}};

  static double Luminance(Vector rgb) { return rgb.Dot({0.2126, 0.7152, 0.0722}); }

  // A game draws with whatever light has come. A picture waits until the light has followed the
  // edits, and most of it is within about 6%: to wait for `settled` takes minutes on a CPU.
  [[nodiscard]] bool LightIsGood(const RemoraClientState& state) const {
    constexpr float kGoodConfidence = 4;
    constexpr size_t kSpotsPerCheck = 97;
    const auto is_good = [&](const RemoraSpot& spot) {
      return client_.Lookup(spot).confidence >= kGoodConfidence;
    };
    size_t good = 0;
    for (size_t i = 0; i < spots_.size(); i += kSpotsPerCheck) good += is_good(spots_[i]);
    const bool mostly_good = 10 * good * kSpotsPerCheck >= 8 * spots_.size();
    return state.lit_revision >= scene_->revision &&
           (state.settled != 0 || (mostly_good && std::ranges::all_of(kMeters, is_good)));
  }

  // An engine sets a view, which gets light all the way round, and draws direct light itself. One
  // picture needs only the spots that it shows, and the server can trace their shadows.
  void AskForLight() {
    scene_ = client_.scene();
    pixels_ = CastRays(*scene_, camera_);
    spots_.assign(kMeters.begin(), kMeters.end());
    for (const Pixel& pixel : pixels_) {
      if (std::isinf(pixel.distance_m)) continue;
      const RemoraDouble3 point_m = (camera_.eye_m + pixel.direction * pixel.distance_m).Doubles();
      spots_.push_back({point_m, pixel.normal.Floats(), kFootprintM});
    }
    direct_ = Check(client_.MeasureDirect(spots_));

    constexpr size_t kPixelsPerSpot = 13;  // Many pixels share a cell.
    std::vector<RemoraSpot> wanted(kMeters.begin(), kMeters.end());
    for (size_t i = 0; i < spots_.size(); i += kPixelsPerSpot) wanted.push_back(spots_[i]);
    Check(client_.SetSpots(wanted));
  }

  // All the light at one of `spots_`: what the cache has, and what comes straight from the lights.
  [[nodiscard]] Vector LuxAt(size_t spot) const {
    const RemoraFloat3 cached = client_.Lookup(spots_[spot]).irradiance_lux;
    const RemoraFloat3 direct = direct_.direct_lux()[spot];
    return {cached.x + direct.x, cached.y + direct.y, cached.z + direct.z};
  }

  // The cd/m² of each pixel.
  std::vector<Vector> Shade() {
    Check(sky_.Update(*scene_));
    std::vector<Vector> nits;
    size_t spot = kMeters.size();
    for (const Pixel& pixel : pixels_) {
      if (std::isinf(pixel.distance_m)) {
        const RemoraFloat3 sky = sky_.Radiance(pixel.direction.Floats());
        nits.push_back({sky.x, sky.y, sky.z});
      } else {
        const Vector light = LuxAt(spot++) * (1 / std::numbers::pi);
        const RemoraFloat3 albedo = pixel.albedo;
        nits.push_back({albedo.x * light.x, albedo.y * light.y, albedo.z * light.z});
      }
    }
    return nits;
  }

  // The exposure follows the picture's mean, as an eye does, but only down to a night's.
  void WritePicture(const std::vector<Vector>& nits) const {
    double log_sum = 0;
    for (const Vector& pixel : nits) log_sum += std::log(Luminance(pixel) + 0.3);
    const double exposure = 0.22 / std::exp(log_sum / static_cast<double>(nits.size()));
    const std::filesystem::path path = folder_ / (name_ + ".ppm");
    std::ofstream file(path, std::ios::binary);
    file << "P6\n" << Camera::kWidth << ' ' << Camera::kHeight << "\n255\n";
    for (const Vector& pixel : nits) {
      for (const double channel : {pixel.x, pixel.y, pixel.z}) {
        const double value = 1 - std::exp(-exposure * std::max(channel, 0.0));
        file.put(static_cast<char>(std::lround(255 * std::pow(value, 1 / 2.2))));
      }
    }
    if (!file.flush()) throw std::runtime_error("cannot write " + path.string());
  }

  remora::Client client_;
  remora::SkyModel sky_;
  std::filesystem::path folder_;

  Phase phase_ = Phase::kIdle;
  std::string name_;
  Camera camera_;
  uint64_t revision_ = 0;
  std::shared_ptr<const RemoraScene> scene_;
  std::vector<Pixel> pixels_;
  std::vector<RemoraSpot> spots_;  // The meters, then the pixels that show a surface.
  remora::Ticket direct_;
};
