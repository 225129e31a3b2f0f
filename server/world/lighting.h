// A scene's lights on a device, with the trees and tables that choose among them.
#pragma once

#include <span>
#include <vector>

#include "kernels/device/device.h"
#include "server/scene/scene.h"

namespace remora {

class Lighting {
 public:
  Lighting(Device& device, dvec3 origin_m) : device_(device), origin_m_(origin_m) {}

  void SetLights(const SharedVector<Light>& lights);
  void SetEmitters(std::vector<Emitter> emitters, std::span<const float> powers);
  void SetSky(const Sky& sky);

  [[nodiscard]] LightsView view() const;

 private:
  struct Punctual {
    Buffer<Sun> suns;
    Buffer<Lamp> lamps;
    Buffer<LightNode> tree;

    [[nodiscard]] PunctualLights view() const { return {suns.view(), lamps.view(), {tree.view()}}; }
  };

  void SetPunctual(Punctual& buffers, const SharedVector<Light>& lights, bool baked);

  Device& device_;
  dvec3 origin_m_;
  Punctual live_;
  Punctual baked_;
  Buffer<Emitter> emitters_;
  Buffer<LightNode> emitter_tree_;
  Sky sky_;
  Buffer<vec3> sky_texels_;
  Buffer<float> sky_row_cdf_;
  Buffer<float> sky_column_cdf_;
};

}  // namespace remora
