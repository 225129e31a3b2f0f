// A small game, with its server in the same process. It writes a picture of each of its moments
// into FOLDER, and prints what two light meters read.
//
//   remora-game FOLDER
#include <remora/local_server.h>

#include "game.h"

namespace {

void Run(const std::filesystem::path& folder) {
  // The host builds the whole level, so the server starts from a scene with nothing in it.
  std::filesystem::create_directories(folder);
  const remora::LocalServer server =
      Check(remora::LocalServer::Start({"--empty", "--cells", "65536"}));

  // Over a network, the game's backend would sign these.
  constexpr double kTokenSeconds = 3600;
  const std::string ada = Check(server.MintToken("player", "ada", kTokenSeconds));
  const std::string bo = Check(server.MintToken("player", "bo", kTokenSeconds));
  const std::string spectator = Check(server.MintToken("viewer", "spectator", kTokenSeconds));
  const auto seat = [&](const char* token) {
    return RemoraClientOptions{.address = server.address(), .token = token};
  };
  Game({seat(server.token()), seat(ada.c_str()), seat(bo.c_str()), seat(spectator.c_str())}, folder)
      .Play();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: remora-game FOLDER");
    Run(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
