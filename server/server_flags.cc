#include "server/server_flags.h"

#include <algorithm>
#include <set>
#include <sstream>

#include <toml++/toml.h>
#include <CLI/CLI.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/wording/wrong_kind.h"
#include "server/rpc/endpoint.h"
#include "server/scene/flags.h"

namespace remora {
namespace {

namespace fs = std::filesystem;

CLI::Option* AddPath(CLI::App& app, const char* name, fs::path& path, const char* help) {
  const auto set = [&path](const std::string& text) { path = text; };
  return app.add_option_function<std::string>(name, set, help)->type_name("FILE")->check(NotEmpty);
}

template <typename T>
CLI::Option* AddNumber(CLI::App& app, const char* name, T& value, T low, T high, const char* help) {
  const auto check = [=](const std::string& text) {
    T number{};
    const bool valid = CLI::detail::lexical_cast(text, number) && number >= low && number <= high;
    const char* kind = std::is_integral_v<T> ? "a whole number" : "a number";
    return valid ? "" : absl::StrCat("'", text, "' is not ", kind, " from ", low, " to ", high);
  };
  return app.add_option(name, value, help)->check(check)->type_name("N")->capture_default_str();
}

// The keys of a world in the config file are these flags, so the two can't drift apart.
void AddWorldFlags(CLI::App& app, WorldSpec& spec) {
  AddSceneFlags(app, spec.scene_options);
  app.option_defaults()->group("World");
  AddNumber(app, "--cells", spec.cells, 1024u, 1u << 28,
            "Slots in the table, rounded up to a power of two");
  AddNumber<uint64_t>(app, "--memory", spec.memory_mib, 0, 1 << 30,
                      "The most that a world may take, its table included; with 0, all that the "
                      "server has and its other worlds leave")
      ->type_name("MIB");
  app.add_option_function<float>(
         "--cell-size", [&spec](float size_m) { spec.cell_size_m = size_m; },
         "Metres across the finest cells: that of --cache if it exists, else 0.0625")
      ->type_name("M");
  AddPath(app, "--cache", spec.cache, "Start warm from this file, and save to it");
  app.add_flag("--trace,!--no-trace", spec.trace,
               "Trace light, the default; without, only clients' samples light the cells");
  app.add_flag("--empty", spec.scene_options.empty,
               "Without a scene's file, start with nothing, and not with the built-in scene");
  app.add_flag("--animate", spec.animate,
               "Move the built-in scene's pouf and door while a client is connected");
  AddNumber(app, "--stream-threads", spec.stream_threads, 0, 1024,
            "Threads that compose the clients' messages; 0 takes a third of the machine's");
}

void AddWorldsFlags(CLI::App& app, ServerOptions& options) {
  app.option_defaults()->group("Worlds");
  AddPath(app, "--scene-folder", options.host.scene_folder,
          "Let editors create worlds from the scenes in this folder")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""))
      ->type_name("FOLDER");
  AddPath(app, "--cache-folder", options.host.cache_folder,
          "Keep NAME.remora here for each world that has no cache file")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""))
      ->type_name("FOLDER");
  AddNumber(app, "--save-interval", options.save_interval_s, 0.1, 1e9,
            "Seconds between saves of a cache that has changed")
      ->type_name("S");
}

void AddAccessFlags(CLI::App& app, ServerOptions& options) {
  app.option_defaults()->group("Access");
  app.add_option("--listen", options.listen, "The address to serve on; port 0 picks one")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  CLI::Option* certificates =
      AddPath(app, "--tls-cert", options.tls_certificates, "The TLS certificate chain, in PEM");
  certificates->needs(AddPath(app, "--tls-key", options.tls_key, "Its key")->needs(certificates));
  AddPath(app, "--tokens", options.tokens,
          "The tokens and signing keys to accept; read again whenever it changes");
  app.add_flag("--insecure", options.insecure, "Serve beyond loopback without TLS or tokens");

  app.option_defaults()->group("Limits");
  ServerLimits& limits = options.limits;
  AddNumber(app, "--max-clients", limits.clients, 1, 1 << 20, "Streams, in all worlds together");
  AddNumber<size_t>(app, "--max-worlds", options.host.max_worlds, 1, 4096, "Worlds");
  AddNumber(app, "--max-rate", limits.requests_per_s, 1.0, 1e9,
            "Requests a second, for each stream and each caller; every 64 KiB counts as one more");
  AddNumber(app, "--max-upload", limits.upload_mib, 1, 1 << 16, "Size of a pushed scene")
      ->type_name("MIB");
  AddNumber(app, "--max-bake", limits.bake_s, 0.1, 1e6, "Seconds of baking for `remora pull`")
      ->type_name("S");

  app.option_defaults()->group("Players");
  Quota& quota = limits.quota;
  AddNumber<uint64_t>(app, "--player-things", quota.things, 0, 1 << 20,
                      "Nodes, lights, meshes, materials and textures that a player may own");
  AddNumber<uint64_t>(app, "--player-triangles", quota.triangles, 0, 100'000'000,
                      "Triangles in a player's meshes, and as many on its nodes");
  AddNumber<uint64_t>(app, "--player-content", quota.mib, 0, 4096, "Size of a player's content")
      ->type_name("MIB");
  AddNumber(app, "--player-brightness", quota.brightness, 0.0, 1e15,
            "Candela of a player's light, and nits of its material");
  AddNumber(app, "--leave-after", limits.leave_s, 0.0, 1e6,
            "Seconds without a stream after which a client's transient things vanish")
      ->type_name("S");
}

void AddWebFlags(CLI::App& app, WebOptions& web) {
  app.option_defaults()->group("Web");
  CLI::Option* listen =
      app.add_option("--web", web.listen, "Serve the page and the WebSocket on this address")
          ->type_name("HOST:PORT")
          ->check(NotEmpty);
  app.add_option("--web-url", web.url, "The page's public address, for links and behind a proxy")
      ->type_name("URL")
      ->check(NotEmpty)
      ->needs(listen);
  app.add_option("--web-origin", web.origins, "Let the pages of this origin connect; repeatable")
      ->type_name("ORIGIN")
      ->allow_extra_args(false)
      ->needs(listen);
  AddPath(app, "--web-page", web.page, "Serve this folder's files in place of the built-in page")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""))
      ->type_name("FOLDER")
      ->needs(listen);
}

void AddOperationFlags(CLI::App& app, ServerFlags& flags) {
  app.option_defaults()->group("Operation");
  app.add_option("--backend", flags.backend, "Where to trace; auto takes a GPU if there is one")
      ->check(CLI::IsMember({"auto", "cuda", "cpu"}).description(""))
      ->type_name("auto|cuda|cpu")
      ->capture_default_str();
  app.add_option("--metrics", flags.options.metrics, "Serve /metrics and /healthz over plain HTTP")
      ->type_name("HOST:PORT")
      ->check(NotEmpty);
  const auto add_choice = [&app]<typename T>(const char* name, T& value,
                                             const std::vector<std::string>& words,
                                             const char* help) {
    const auto set = [&value, words](const std::string& word) {
      value = static_cast<T>(std::ranges::find(words, word) - words.begin());
    };
    app.add_option_function<std::string>(name, set, help)
        ->check(CLI::IsMember(words).description(""))
        ->type_name(absl::StrJoin(words, "|"))
        ->default_str(words[static_cast<size_t>(value)]);
  };
  add_choice("--log-format", flags.log_format, {"plain", "json"}, "Of the log, on stderr");
  add_choice("--log-level", flags.log_level, {"debug", "info", "warning", "error"},
             "The least that is logged");
}

std::string ValueAsText(const toml::node& value) {
  if (const toml::array* list = value.as_array()) {
    return absl::StrJoin(
        *list, ",", [](std::string* out, const toml::node& item) { *out += ValueAsText(item); });
  }
  if (value.is_string()) return value.value_or("");
  // Helm writes every number as a float.
  const std::optional<int64_t> whole = value.value<int64_t>();
  if (value.is_number() && whole) return std::to_string(*whole);
  std::ostringstream text;
  text << toml::node_view(value);
  return text.str();
}

// Throws what CLI11 throws.
WorldSpec ParseWorld(const toml::table& table, WorldSpec spec, const fs::path& folder) {
  std::vector<std::string> arguments;
  CLI::App app;
  app.set_help_flag();
  AddPath(app, "--scene", spec.scene, "");
  AddWorldFlags(app, spec);
  for (const auto& [key, value] : table) {
    const std::string flag = "--" + std::string(key.str());
    const CLI::Option* option = app.get_option_no_throw(flag);
    if (option == nullptr) throw CLI::ConfigError("unknown key '" + flag.substr(2) + "'");
    if (flag == "--baked-light" && value.is_array()) {
      spec.scene_options.baked_lights.clear();  // An empty list overrides the default too.
      for (const toml::node& item : *value.as_array())
        arguments.push_back(flag + "=" + ValueAsText(item));
      continue;
    }
    const std::string text = ValueAsText(value);
    if (text.empty()) throw CLI::ConfigError("'" + flag.substr(2) + "' is empty");
    arguments.push_back(flag + "=" +
                        (option->get_type_name() == "FILE" ? (folder / text).string() : text));
  }
  std::ranges::reverse(arguments);
  app.parse(arguments);
  return spec;
}

absl::StatusOr<std::vector<WorldSpec>> ReadConfig(const fs::path& path, WorldSpec defaults) {
  const absl::StatusOr<std::string> text = ReadSettingsFile(path);
  if (!text.ok()) return text.status();
  const auto error_at = [&](const toml::source_region& place, std::string_view cause) {
    return NameWrongKind(path.string(), *text, FileKind::kConfig,
                         absl::InvalidArgumentError(absl::StrCat(
                             path.string(), ":", place.begin.line, ": ", std::string(cause))));
  };
  toml::table file;
  try {
    file = toml::parse(*text);
  } catch (const toml::parse_error& error) {
    return error_at(error.source(), error.description());
  }
  if (file.empty()) {
    return absl::InvalidArgumentError(
        path.string() + (text->empty() ? " is empty, so it" : "") +
        " has no [worlds.NAME]; to start with no world, write just [worlds]");
  }
  std::vector<WorldSpec> worlds;
  std::set<fs::path> caches;
  for (const auto& [section, tables] : file) {
    if (section != "worlds" || !tables.is_table()) {
      return error_at(tables.source(), "expected [worlds.NAME]");
    }
    for (const auto& [name, table] : *tables.as_table()) {
      if (!table.is_table()) return error_at(table.source(), "expected [worlds.NAME]");
      defaults.name = name.str();
      try {
        worlds.push_back(ParseWorld(*table.as_table(), defaults, path.parent_path()));
      } catch (const CLI::Error& error) {
        return error_at(table.source(), "world '" + defaults.name + "': " + error.what());
      }
      if (const absl::Status status = CheckWorldSpec(worlds.back()); !status.ok()) {
        return error_at(table.source(), std::string(status.message()));
      }
      const fs::path& cache = worlds.back().cache;
      if (!cache.empty() && !caches.insert(fs::absolute(cache).lexically_normal()).second) {
        return error_at(table.source(), "two worlds have the cache " + cache.string());
      }
    }
  }
  return worlds;
}

}  // namespace

absl::StatusOr<ServerFlags> ParseServerFlags(int argc, const char* const* argv,
                                             ServerFlags defaults) {
  ServerFlags flags = std::move(defaults);
  ServerOptions& options = flags.options;
  WorldSpec& world = options.host.defaults;
  fs::path config;
  CLI::App app("Traces light once, and streams it to any number of clients.", "remora-server");
  app.set_version_flag("--version", "remora-server " REMORA_VERSION);
  CLI::Option* scene =
      AddPath(app, "SCENE", world.scene, "A .gltf or .glb; without one, the built-in scene");
  AddWorldFlags(app, world);
  AddWorldsFlags(app, options);
  AddPath(app, "--config", config,
          "Serve the worlds of this TOML file; Scene and World flags are their defaults")
      ->excludes(scene)
      ->excludes("--cache");
  AddAccessFlags(app, options);
  AddWebFlags(app, options.web);
  AddOperationFlags(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return absl::CancelledError();
  } catch (const CLI::Error& error) {
    return absl::InvalidArgumentError(error.what());
  }
  options.worlds = {world};
  if (config.empty()) return flags;
  absl::StatusOr<std::vector<WorldSpec>> worlds = ReadConfig(config, world);
  if (!worlds.ok()) return worlds.status();
  options.worlds = *std::move(worlds);
  return flags;
}

}  // namespace remora
