// A scene's punctual lights and its sky on a device, with the trees and tables that choose among
// them.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "kernels/device/shared_memory.h"
#include "server/scene/scene.h"

namespace remora {

class Daylight;

class Lighting {
 public:
  struct Punctual {
    std::vector<Light> lights;  // The sun of a physical sky is as the air leaves it.
    PunctualLights live;
    PunctualLights baked;
    Holds holds;
  };

  // The lights of one state of the scene.
  struct State {
    std::shared_ptr<const Punctual> punctual = std::make_shared<Punctual>();
    SkyView sky;
    Holds sky_holds;

    // Without emitters.
    [[nodiscard]] LightsView view() const { return {punctual->live, punctual->baked, {}, sky}; }
  };

  Lighting(Device& device, dvec3 origin_m)
      : device_(device), origin_m_(origin_m), uploader_(device) {}

  // It does the work for what differs from the last scene's lights and sky.
  void Set(const Scene& scene);

  [[nodiscard]] const State& state() const { return state_; }

  // Views of two states that choose alike. They last while the states and `holds` do.
  std::array<LightsView, 2> Compare(const State& before, const State& after, Holds& holds);

 private:
  // A light in each of two states, or null in the one that lacks it.
  using Pair = std::array<const Light*, 2>;

  void SetLights(const Scene& scene, const Light* sun);
  void SetPanorama(const Panorama& panorama);
  void SetDaylight(const Atmosphere& atmosphere, const Light* sun);

  // Fills a view for each of the first views.size() states.
  void Upload(std::span<const Pair> pairs, std::span<PunctualLights* const> views, Holds& holds);

  Device& device_;
  dvec3 origin_m_;
  Uploader uploader_;
  SharedVector<Light> lights_;
  Sky sky_;
  std::shared_ptr<const Daylight> daylight_;  // The last, which the next one builds on.
  State state_;
};

}  // namespace remora
