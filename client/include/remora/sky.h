// A world's physical sky, for a program that draws it: the very sky that the server lights with.
// It is for C and C++, and needs no connection.
//
// To pass a day, turn the scene's sun and leave its colour and intensity alone. Under a physical
// sky they are what the sun gives from overhead on a clear day, about 100,000 lux. The server dims
// and reddens that as the sun sinks, down to nothing at the horizon, and the sky keeps its
// twilight. Draw your own sun with `sunlight_lux`, to match. Don't send that value back to the
// scene's light: it would be dimmed twice, and the sky with it.
//
// Threads: any number may read a model at once, while none updates it.
#ifndef REMORA_SKY_H_
#define REMORA_SKY_H_

#include "remora/scene_types.h"

// The light of a sky, at the ground.
typedef struct RemoraDaylight {
  uint32_t sun REMORA_ZERO;  // The id of the scene's brightest directional light, or zero.
  RemoraFloat3 sun_direction REMORA_ZERO;  // A unit vector, the way its light travels.
  // On a surface that faces the sun. Draw it in place of that light's colour times its intensity.
  RemoraFloat3 sunlight_lux REMORA_ZERO;
  RemoraFloat3 skylight_lux REMORA_ZERO;  // From the sky alone, on a surface that faces up.
  uint32_t reserved[14] REMORA_ZERO;
} RemoraDaylight;

#ifdef __cplusplus

#include <memory>
#include <span>

#include "remora/status.h"

namespace remora {

// It is black until the first Update. A sky that is not physical reads as its `radiance_nits` all
// round, which is the factor on a panorama, and leaves its sun as it is.
class SkyModel {
 public:
  SkyModel();
  SkyModel(SkyModel&&) noexcept;
  SkyModel& operator=(SkyModel&&) noexcept;
  ~SkyModel();

  // Reads the scene's `lights`, `sky` and `physical_sky`, so a scene of your own making will do.
  // `sun`, if given, stands in for the scene's: a game that turns the sun has a newer one. It takes
  // under a millisecond if the sun has changed, and a few if the haze or the ground has.
  // kRemoraInvalidArgument for a value out of range, and the sky then stays as it was.
  Status Update(const RemoraScene& scene, const RemoraLightValues* sun = nullptr);

  [[nodiscard]] RemoraDaylight daylight() const;

  // The cd/m² seen along a direction of any length, without the sun's disc. Under the horizon that
  // is level ground.
  [[nodiscard]] RemoraFloat3 Radiance(RemoraFloat3 direction) const;

  // The same for every texel of an image, laid out as a RemoraPanorama. `rgb` has three numbers for
  // each, or it is kRemoraInvalidArgument.
  Status Draw(uint32_t width, uint32_t height, std::span<float> rgb) const;

  // The factor that the air puts on the sun's light at an elevation: 1 overhead at a haze of 1.
  static RemoraFloat3 SunlightShare(float elevation_rad, float haze = 1);

 private:
  struct Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace remora

extern "C" {
#endif

// Each is the method that it is named after. remora_last_error, in remora.h, explains a failure.
typedef struct RemoraSkyModel RemoraSkyModel;

// On an error `*model` is null.
RemoraCode remora_sky_model_create(RemoraSkyModel** model);
// Accepts null.
void remora_sky_model_destroy(RemoraSkyModel* model);
// `sun` may be null.
RemoraCode remora_sky_model_update(RemoraSkyModel* model, const RemoraScene* scene,
                                   const RemoraLightValues* sun);
void remora_sky_model_daylight(const RemoraSkyModel* model, RemoraDaylight* daylight);
void remora_sky_model_radiance(const RemoraSkyModel* model, RemoraFloat3 direction,
                               RemoraFloat3* nits);
RemoraCode remora_sky_model_draw(const RemoraSkyModel* model, uint32_t width, uint32_t height,
                                 float* rgb, size_t count);
void remora_sky_model_sunlight_share(float elevation_rad, float haze, RemoraFloat3* share);

#ifdef __cplusplus
}
#endif

#endif
