#include "server/bake/bake_flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "server/scene/flags.h"

namespace remora {

absl::StatusOr<BakeFlags> ParseBakeFlags(int argc, char** argv) {
  BakeFlags flags;
  BakeOptions& options = flags.options;
  CLI::App app("Lights a whole scene, and writes a cache that clients open with no server.",
               "remora-bake");
  app.set_version_flag("--version", "remora-bake " REMORA_VERSION);
  const auto add_number = [&](const char* name, const char* unit, auto& value, double low,
                              double high, const char* help) {
    return app.add_option(name, value, help)->type_name(unit)->check(NumberBetween(low, high));
  };
  std::string scene;
  std::string out;
  app.add_option("SCENE", scene, "A .gltf or .glb; without one, the built-in scene")
      ->type_name("FILE");
  app.add_option("--out", out, "The file to write; if it exists, the bake goes on from it")
      ->type_name("FILE")
      ->required();
  add_number("--seconds", "S", options.seconds, 0.001, 1e9,
             "Stop after this long, even if the light has not settled");
  add_number("--settled-error", "F", options.world.settled_error, 0.001, 0.5,
             "The quality target: the relative error at which a cell is done")
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--from", [&](const std::string& text) { options.from_m = ParseTriple("--from", text); },
         "Bake only what can be reached from this point")
      ->type_name("X,Y,Z");
  add_number("--darker-than", "LUX", options.darker_than_lux, 0, 1e9,
             "Leave out cells darker than this; they read as black");
  app.add_flag("--meshes", options.meshes,
               "Include the scene, for `remora render` and `remora view`");
  options.reflections = true;
  app.add_flag_callback(
      "--no-reflections", [&] { options.reflections = false; }, "Bake no reflection probes");
  add_number("--cell-size", "M", flags.cell_size_m, 0.001, 100,
             "Metres across the finest cells: that of --out if it exists, else 0.0625");
  add_number("--cells", "N", options.world.cells, 1024, 1 << 28,
             "Slots in the table; a scene with more cells is baked in parts")
      ->capture_default_str();
  app.add_option("--backend", flags.backend, "Where to trace; auto takes a GPU if there is one")
      ->check(CLI::IsMember({"auto", "cuda", "cpu"}).description(""))
      ->type_name("auto|cuda|cpu")
      ->capture_default_str();
  add_number("--save-interval", "S", flags.save_interval_s, 0.1, 1e9,
             "Seconds between saves while it bakes")
      ->capture_default_str();
  AddSceneFlags(app, flags.scene_options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return absl::CancelledError();
  } catch (const CLI::Error& error) {
    return absl::InvalidArgumentError(error.what());
  }
  if (out.empty()) return absl::InvalidArgumentError("--out is empty");
  flags.scene = scene;
  flags.out = out;
  return flags;
}

}  // namespace remora
