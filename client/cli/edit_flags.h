// The flags of `remora edit` that give the values of a light, a node, a material and the sky.
#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/cli/remote_command.h"
#include "client/conversions.h"
#include "client/preview/kelvin.h"
#include "remora/v1/edit.pb.h"

namespace remora::cli {

using OptionalText = std::optional<std::string>;
using OptionalNumber = std::optional<double>;
using OptionalVector = std::optional<glm::dvec3>;

struct LightFlags {
  OptionalText kind, baked, mute;
  OptionalText shadow;  // Nodes share its flag, so the command sets it.
  OptionalNumber intensity, kelvin, range_m, inner_cone_deg, outer_cone_deg;
  OptionalNumber radius_m, angular_diameter_deg, width_m, height_m;
  OptionalVector color, position_m, direction, up;

  void Declare(Flags& flags) {
    flags.Add("--intensity", &intensity, "Light: lux if it is directional, else candela")
        .Value("I");
    flags.Add("--color", &color, "Light: its linear colour").Value("R,G,B");
    flags.Add("--kelvin", &kelvin, "Light: its colour, as a black body's of luminance 1")
        .Value("K")
        .Within(kLowestKelvin, kHighestKelvin);
    flags.Add("--position", &position_m, "Light: where it is, in metres").Value("X,Y,Z");
    flags.Add("--direction", &direction, "Light: the way that it shines").Value("X,Y,Z");
    flags.Add("--kind", &kind, "Light: its kind")
        .OneOf({"point", "spot", "directional", "rectangle"});
    flags.Add("--range", &range_m, "Light: how far it reaches; 0 is unlimited").Value("M");
    flags.Add("--inner-cone", &inner_cone_deg, "Light: from a spot's axis to where it fades")
        .Value("DEGREES")
        .Within(0, 90);
    flags.Add("--outer-cone", &outer_cone_deg, "Light: from a spot's axis to where it ends")
        .Value("DEGREES")
        .Within(0, 90);
    flags.Add("--radius", &radius_m, "Light: a point's or a spot's size, for soft shadows")
        .Value("M");
    flags
        .Add("--angular-diameter", &angular_diameter_deg,
             "Light: a directional one's size; the sun's is 0.53")
        .Value("DEGREES")
        .Within(0, 180);
    flags.Add("--width", &width_m, "Light: a rectangle's width").Value("M");
    flags.Add("--height", &height_m, "Light: a rectangle's height").Value("M");
    flags.Add("--up", &up, "Light: the way that a rectangle's height lies").Value("X,Y,Z");
    flags.Add("--mute", &mute, "Light: have it dark, and keep its values").OneOf({"on", "off"});
    flags.Add("--baked", &baked, "Light: put its direct light into the cache").OneOf({"on", "off"});
  }

  [[nodiscard]] v1::LightValues Values() const {
    v1::LightValues values;
    v1::LightKind parsed{};
    if (kind && v1::LightKind_Parse("LIGHT_KIND_" + absl::AsciiStrToUpper(*kind), &parsed)) {
      values.set_kind(parsed);
    }
    if (baked) values.set_baked(baked == "on");
    if (mute) values.set_muted(mute == "on");
    if (shadow) values.set_no_shadow(shadow == "off");
    if (intensity) values.set_intensity(static_cast<float>(*intensity));
    if (range_m) values.set_range_m(static_cast<float>(*range_m));
    if (inner_cone_deg)
      values.set_inner_cone_rad(static_cast<float>(glm::radians(*inner_cone_deg)));
    if (outer_cone_deg)
      values.set_outer_cone_rad(static_cast<float>(glm::radians(*outer_cone_deg)));
    if (radius_m) values.set_radius_m(static_cast<float>(*radius_m));
    if (angular_diameter_deg)
      values.set_angular_diameter_rad(static_cast<float>(glm::radians(*angular_diameter_deg)));
    if (width_m) values.set_width_m(static_cast<float>(*width_m));
    if (height_m) values.set_height_m(static_cast<float>(*height_m));
    if (color) SetRgb(*color, values.mutable_color());
    if (kelvin) SetRgb(KelvinToRgb(static_cast<float>(*kelvin)), values.mutable_color());
    if (position_m) SetXyz(*position_m, values.mutable_position_m());
    if (direction) SetXyz(*direction, values.mutable_direction());
    if (up) SetXyz(*up, values.mutable_up());
    return values;
  }
};

struct NodeFlags {
  OptionalVector translation_m, scale;
  std::optional<glm::dvec4> rotation;
  OptionalText morph_weights;
  OptionalText shadow;  // See LightFlags.
  bool hide = false;
  bool show = false;

  void Declare(Flags& flags) {
    flags.Add("--translation", &translation_m, "Node: its place in its parent, in metres")
        .Value("X,Y,Z");
    flags.Add("--rotation", &rotation, "Node: its rotation, as a quaternion").Value("X,Y,Z,W");
    flags.Add("--scale", &scale, "Node: its scale").Value("X,Y,Z");
    flags.Add("--hide", &hide, "Node: hide it, with all that is on it");
    flags.Add("--show", &show, "Node: show it again");
    flags.Add("--morph-weights", &morph_weights, "Node: one for each morph target of its mesh")
        .Value("W,...");
  }

  // Empty text gives none, which are the file's again. Nothing if it is not a list of numbers.
  [[nodiscard]] std::optional<v1::Floats> MorphWeights() const {
    v1::Floats weights;
    if (!morph_weights || morph_weights->empty()) return weights;
    for (const auto word : absl::StrSplit(*morph_weights, ',')) {
      float weight = 0;
      if (!absl::SimpleAtof(word, &weight) || !std::isfinite(weight)) return std::nullopt;
      weights.add_values(weight);
    }
    return weights;
  }

  [[nodiscard]] v1::NodeValues Values() const {
    v1::NodeValues values;
    if (translation_m) SetXyz(*translation_m, values.mutable_translation_m());
    if (scale) SetXyz(*scale, values.mutable_scale());
    if (rotation) {
      SetXyz(*rotation, values.mutable_rotation());
      values.mutable_rotation()->set_w(rotation->w);
    }
    if (hide || show) values.set_hidden(hide);
    if (shadow) values.set_no_shadow(shadow == "off");
    if (morph_weights) *values.mutable_morph_weights() = MorphWeights().value_or(v1::Floats());
    return values;
  }
};

struct MaterialFlags {
  OptionalVector base_color, emission_nits;
  OptionalNumber metallic, roughness;

  void Declare(Flags& flags) {
    flags.Add("--base-color", &base_color, "Material: its linear colour, 0 to 1").Value("R,G,B");
    flags.Add("--emission", &emission_nits, "Material: what it emits, in cd/m2").Value("R,G,B");
    flags.Add("--metallic", &metallic, "Material: 1 for a metal, else 0").Value("F").Within(0, 1);
    flags.Add("--roughness", &roughness, "Material: from 0, a mirror, to 1")
        .Value("F")
        .Within(0, 1);
  }

  [[nodiscard]] v1::SetMaterial Values() const {
    v1::SetMaterial values;
    if (base_color) SetRgb(*base_color, values.mutable_base_color());
    if (emission_nits) SetRgb(*emission_nits, values.mutable_emission_nits());
    if (metallic) values.set_metallic(static_cast<float>(*metallic));
    if (roughness) values.set_roughness(static_cast<float>(*roughness));
    return values;
  }
};

struct SkyFlags {
  OptionalVector radiance_nits, ground_albedo;
  OptionalText panorama, panorama_file, physical, extract_sun;
  OptionalNumber turn_deg, haze;

  void Declare(Flags& flags) {
    flags.Add("--sky", &radiance_nits, "Sky: cd/m2, or the factor on a panorama or a physical sky")
        .Value("R,G,B");
    flags.Add("--panorama", &panorama, "Sky: switch its panorama").OneOf({"on", "off"});
    flags.Add("--panorama-file", &panorama_file, "Sky: upload a .hdr or .exr as its panorama")
        .Value("FILE");
    flags.Add("--sky-turn", &turn_deg, "Sky: turn its panorama, counter-clockwise from above")
        .Value("DEGREES");
    flags.Add("--extract-sun", &extract_sun, "Sky: make its panorama's sun a directional light")
        .OneOf({"on", "off"});
    flags.Add("--physical-sky", &physical, "Sky: a clear sky that follows the sun")
        .OneOf({"on", "off"});
    flags.Add("--haze", &haze, "Sky: the physical sky's aerosols; 1 is a clear day")
        .Value("F")
        .Within(0, 100);
    flags.Add("--ground-albedo", &ground_albedo, "Sky: the ground under the physical sky, 0 to 1")
        .Value("R,G,B")
        .Within(0, 1);
  }

  [[nodiscard]] bool any() const { return panorama_file || Values().ByteSizeLong() > 0; }

  // All but the panorama's file.
  [[nodiscard]] v1::SetSky Values() const {
    v1::SetSky sky;
    if (radiance_nits) SetRgb(*radiance_nits, sky.mutable_radiance_nits());
    if (panorama) sky.set_panorama(panorama == "on");
    if (extract_sun) sky.set_extract_sun(extract_sun == "on");
    if (turn_deg) sky.set_rotation_rad(static_cast<float>(glm::radians(std::fmod(*turn_deg, 360))));
    if (physical || haze || ground_albedo) sky.mutable_physical()->set_on(physical != "off");
    if (haze) sky.mutable_physical()->set_haze(static_cast<float>(*haze));
    if (ground_albedo) SetRgb(*ground_albedo, sky.mutable_physical()->mutable_ground_albedo());
    return sky;
  }
};

}  // namespace remora::cli
