// The `remora` program: parses the command line and runs one command.
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <type_traits>

#include <CLI/CLI.hpp>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"

namespace remora::cli {
namespace {

struct CommandEntry {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> command;
};

std::vector<CommandEntry> AllCommands() {
  std::vector<CommandEntry> all;
  all.push_back({"probe", "Measure the light at points", MakeProbeCommand()});
  all.push_back({"edit", "Change a world, add a model to it, or reset it", MakeEditCommand()});
  all.push_back({"stats", "Print a world's counters", MakeStatsCommand()});
  all.push_back({"worlds", "List, create or remove a server's worlds", MakeWorldsCommand()});

#ifndef REMORA_SMALL
  all.push_back({"render", "Draw one picture, with no display", MakeRenderCommand()});
  all.push_back({"view", "Open the preview window", MakeViewCommand()});
  all.push_back({"export", "Write the lights, as edited, to a glTF file", MakeExportCommand()});

  all.push_back({"push", "Upload a scene in place of a world's", MakePushCommand()});
  all.push_back({"pull", "Have a server bake its world, and download the file", MakePullCommand()});
  all.push_back({"share", "Print a link that opens a world in a browser", MakeShareCommand()});
  all.push_back({"token", "Sign a short-lived token for a player", MakeTokenCommand()});

  all.push_back({"swarm", "Simulate players over real connections", MakeSwarmCommand()});
#endif
  return all;
}

// Reads `count` numbers with commas between them.
glm::dvec4 ParseNumbers(const Flag& flag, const std::string& text, size_t count) {
  const std::vector<std::string> words = absl::StrSplit(text, ',');
  glm::dvec4 numbers{0};
  for (size_t i = 0; i < count; ++i) {
    double& number = numbers[static_cast<int>(i)];
    if (words.size() != count || !absl::SimpleAtod(words[i], &number) || !std::isfinite(number)) {
      const std::string wanted =
          count == 1 ? "a finite number" : absl::StrCat(count, " finite numbers with commas");
      throw CLI::ValidationError(flag.name, absl::StrCat("'", text, "' is not ", wanted));
    }
    if (number < flag.lowest || number > flag.highest) {
      throw CLI::ValidationError(flag.name, absl::StrCat(words[i], " is not between ", flag.lowest,
                                                         " and ", flag.highest));
    }
  }
  return numbers;
}

// An unset shell variable must not switch TLS off, or send an edit to the default world.
void Assign(const Flag& flag, const std::string& text, std::string& value) {
  if (text.empty()) throw CLI::ValidationError(flag.name, "the value is empty");
  value = text;
}

// Here the command can tell empty from absent, and things in a scene may have no name.
void Assign(const Flag& /*flag*/, const std::string& text, std::optional<std::string>& value) {
  value = text;
}

void Assign(const Flag& flag, const std::string& text, double& value) {
  value = ParseNumbers(flag, text, 1).x;
}

void Assign(const Flag& flag, const std::string& text, int& value) {
  ParseNumbers(flag, text, 1);
  if (!absl::SimpleAtoi(text, &value)) {
    throw CLI::ValidationError(flag.name, absl::StrCat("'", text, "' is not a whole number"));
  }
}

template <int N>
void Assign(const Flag& flag, const std::string& text, glm::vec<N, double>& value) {
  value = glm::vec<N, double>(ParseNumbers(flag, text, N));
}

template <typename T>
void Assign(const Flag& flag, const std::string& text, std::optional<T>& value) {
  Assign(flag, text, value.emplace());
}

template <typename T>
CLI::Option* AddOption(CLI::App& app, const Flag& flag, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return app.add_flag_callback(
        flag.name, [&value] { value = true; }, flag.help);
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    return app.add_option(flag.name, value, flag.help)
        ->type_name(flag.value_name)
        ->allow_extra_args(!flag.one_at_a_time);
  } else {
    const auto assign = [flag, &value](const std::string& text) { Assign(flag, text, value); };
    CLI::Option* option = app.add_option_function<std::string>(flag.name, assign, flag.help);
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      if (!flag.required) option->default_str(absl::StrCat(value));
    }
    return option->type_name(flag.value_name);
  }
}

void AddFlags(CLI::App& app, Command& command) {
  Flags flags;
  command.Declare(flags);
  for (const Flag& flag : flags.all()) {
    CLI::Option* option =
        std::visit([&](auto* value) { return AddOption(app, flag, *value); }, flag.target);
    option->required(flag.required);
    if (flag.choices.empty()) continue;
    option->check(CLI::IsMember(flag.choices).description(""))
        ->type_name(absl::StrJoin(flag.choices, "|"));
  }
}

absl::Status RunCommandLine(int argc, char** argv) {
  CLI::App app("Global illumination as a service: the client's tools.", "remora");
  app.set_version_flag("--version", "remora " REMORA_VERSION);
  app.require_subcommand(0, 1);
  const std::vector<CommandEntry> all = AllCommands();
  for (const CommandEntry& entry : all) {
    AddFlags(*app.add_subcommand(entry.name, entry.summary), *entry.command);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return absl::OkStatus();
  }
  for (const CommandEntry& entry : all) {
    if (app.got_subcommand(entry.name)) return entry.command->Run();
  }
  return absl::InvalidArgumentError("no command given; `remora --help` lists them");
}

}  // namespace
}  // namespace remora::cli

int main(int argc, char** argv) {
#ifdef _WIN32
  // The same bytes go in and out on every system.
  for (std::FILE* stream : {stdin, stdout}) _setmode(_fileno(stream), _O_BINARY);
#else
  // An error is one line of ours, which gRPC's log would repeat. A user may still ask for that.
  setenv("GRPC_VERBOSITY", "NONE", 0);
#endif
  absl::Status status;
  try {
    status = remora::cli::RunCommandLine(argc, argv);
  } catch (const std::exception& error) {
    status = absl::InvalidArgumentError(error.what());
  }
  if (status.ok()) return 0;
  remora::cli::PrintMessage(std::string(status.message()));
  return 1;
}
