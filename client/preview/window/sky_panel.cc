#include <cmath>

#include "absl/strings/str_cat.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {

void DrawSkyPanel(const ViewerState& now, Fields& fields) {
  const RemoraScene& scene = *now.scene->description;
  ImGui::BeginDisabled(!now.can_edit());
  RemoraEdit edit{.kind = kRemoraSetSky, .sky = scene.sky, .physical_sky = scene.physical_sky};
  if (fields.Radiance("Brightness", edit.sky.radiance_nits)) edit.fields |= kRemoraFieldRadiance;
  if (fields.Check("Panorama", edit.sky.panorama)) edit.fields |= kRemoraFieldPanorama;
  Tip("The world's image of the sky, if it has one. Brightness multiplies it");
  float degrees = std::remainder(glm::degrees(scene.sky.rotation_rad), 360.0f);
  if (scene.sky.panorama != 0 && fields.Slider("Rotation", degrees, -180, 180, "%.0f°")) {
    edit.sky.rotation_rad = glm::radians(degrees);
    edit.fields |= kRemoraFieldSkyRotation;
  }
  if (scene.sky.panorama != 0) {
    if (fields.Check("Extract the sun", edit.sky.extract_sun))
      edit.fields |= kRemoraFieldExtractSun;
    Tip("Makes the panorama's sun a directional light, which casts sharp shadows");
  }
  RemoraPhysicalSky& physical = edit.physical_sky;
  if (fields.Check("Physical", physical.on)) edit.fields |= kRemoraFieldPhysicalSky;
  Tip("A clear sky that follows the brightest directional light, and dims it as it sinks");
  if (scene.physical_sky.on != 0) {
    if (fields.Slider("Haze", physical.haze, 0, 100, "%.2f", true)) edit.fields |= kRemoraFieldHaze;
    if (fields.Color("Ground", physical.ground_albedo)) edit.fields |= kRemoraFieldGroundAlbedo;
  }
  if (edit.fields != 0) fields.Submit(edit, absl::StrCat("Sky: ", fields.changed()));
  ImGui::EndDisabled();
}

}  // namespace remora::preview
