#include "server/scene/flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/scene/text.h"

namespace remora {

glm::dvec3 ParseTriple(const std::string& flag, const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  glm::dvec3 triple(0);
  for (int i = 0; i < 3; ++i) {
    if (parts.size() != 3 || !absl::SimpleAtod(parts[i], &triple[i]) ||
        !(std::abs(triple[i]) < 1e30)) {
      throw CLI::ValidationError(
          flag, "takes three finite numbers with commas between, not " + Quoted(text));
    }
  }
  return triple;
}

std::string NotEmpty(const std::string& text) { return text.empty() ? "the value is empty" : ""; }

std::function<std::string(const std::string&)> NumberBetween(double low, double high) {
  return [=](const std::string& text) {
    double number = 0;
    const bool valid = absl::SimpleAtod(text, &number) && number >= low && number <= high;
    return valid ? "" : absl::StrCat(Quoted(text), " is not a number from ", low, " to ", high);
  };
}

void AddSceneFlags(CLI::App& app, SceneOptions& options) {
  const auto add = [&](const char* flag, const char* value,
                       const std::function<void(const std::string&)>& set, const char* help) {
    return app.add_option_function<std::string>(flag, set, help)
        ->type_name(value)
        ->check(NotEmpty)
        ->group("Scene");
  };
  const auto add_scale = [&](const char* flag, auto& scale, const char* help) {
    app.add_option(flag, scale, help)
        ->type_name("F")
        ->check(NotEmpty)
        ->group("Scene")
        ->capture_default_str();
  };
  add(
      "--sky", "R,G,B",
      [&](const std::string& text) { options.sky_nits = ParseTriple("--sky", text); },
      "Radiance of a uniform sky in cd/m2, or the factor on --sky-panorama");
  add(
      "--sky-panorama", "FILE", [&](const std::string& path) { options.sky_panorama = path; },
      "An equirectangular .hdr or .exr as the sky, in cd/m2");
  app.add_flag("--extract-sun", options.extract_sun,
               "Make the panorama's sun a directional light, which casts sharp shadows")
      ->group("Scene");
  add_scale("--unit-scale", options.unit_scale, "Metres for each unit of the scene");
  add_scale("--light-scale", options.light_scale, "Factor on the scene's punctual lights");
  add_scale("--emissive-scale", options.emissive_scale, "Factor on the scene's emissive materials");
  app.add_option("--baked-light", options.baked_lights,
                 "Put this light's direct light into the cache too; repeatable, '*' for all")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->group("Scene");
  add(
      "--edits", "FILE", [&](const std::string& path) { options.edits = path; },
      "Apply an edits file, such as `remora view` saves");
  app.add_flag("--allow-outside-uris", options.allow_outside_uris,
               "Let the scene refer to files outside its folder")
      ->group("Scene");
  app.add_flag("--ignore-required-extensions", options.ignore_required_extensions,
               "Load a scene that requires glTF extensions that Remora lacks, and list those")
      ->group("Scene");
}

}  // namespace remora
