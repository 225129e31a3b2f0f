// The subcommands of the `remora` program, each in a file of its own.
#pragma once

#include <memory>

#include "client/cli/command.h"

namespace remora::cli {

std::unique_ptr<Command> MakeProbeCommand();
std::unique_ptr<Command> MakeRenderCommand();
std::unique_ptr<Command> MakeViewCommand();
std::unique_ptr<Command> MakeExportCommand();
std::unique_ptr<Command> MakeEditCommand();
std::unique_ptr<Command> MakePushCommand();
std::unique_ptr<Command> MakePullCommand();
std::unique_ptr<Command> MakeSwarmCommand();
std::unique_ptr<Command> MakeStatsCommand();
std::unique_ptr<Command> MakeWorldsCommand();
std::unique_ptr<Command> MakeShareCommand();
std::unique_ptr<Command> MakeTokenCommand();

}  // namespace remora::cli
