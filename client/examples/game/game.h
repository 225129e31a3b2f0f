// The game's frame loop, and the script that its players follow. No frame waits for the server.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <thread>

#include "host.h"
#include "player.h"
#include "spectator.h"

// How each of the game's clients joins. In a real game they run on different machines.
struct Seats {
  RemoraClientOptions host;
  RemoraClientOptions ada;
  RemoraClientOptions bo;
  RemoraClientOptions spectator;
};

class Game {
 public:
  Game(const Seats& seats, const std::filesystem::path& folder)
      : host_(seats.host),
        ada_(seats.ada, {0.1f, 0.2f, 0.6f}, {-0.6, 0, 3}),
        bo_(std::in_place, seats.bo, RemoraFloat3{0.7f, 0.55f, 0.1f}, RemoraDouble3{4.6, 0, 0.2}),
        spectator_(seats.spectator, folder) {}

  void Play() {
    const Camera yard{{9.5, 2.4, 6}, {0.6, 1.5, 0.4}, 1};
    const Camera hut{{-0.5, 1.6, -2.6}, {-2.3, 1, 0.8}, 0.6};
    Show("1-morning", yard);

    host_.PassTimeUntil(11);
    ada_.WalkTo({-3.3, 0, -0.6});
    Show("2-door-shut", hut);
    ada_.OpenTheDoor();
    Show("3-door-open", hut);

    ada_.WalkTo({-0.6, 0, 3});
    ada_.BuildWall({1.2, 0, 2}, {4.4, 2.2, 2.3});
    RunUntilIdle();
    bo_->KnockWallDown();  // It is Ada's, so the server refuses.
    Show("4-wall-built", yard);
    std::fprintf(stderr, "Bo: %s\n", bo_->last_status().message().c_str());
    ada_.HandWallTo("bo");
    RunUntilIdle();
    bo_->KnockWallDown();
    Show("5-wall-down", yard);

    host_.PassTimeUntil(17.7);
    Show("6-sunset", yard);
    host_.PassTimeUntil(20);
    Show("7-night", yard);
    bo_.reset();
    RunUntil([&] { return !spectator_.SeesThingsOf("bo"); });
    Show("8-bo-has-left", yard);
  }

 private:
  static constexpr std::chrono::duration<double> kFrameTime{1.0 / 60};

  void RunUntil(const std::function<bool()>& over) {
    while (!over()) {
      const auto start = std::chrono::steady_clock::now();
      host_.Frame(kFrameTime.count());
      ada_.Frame(kFrameTime.count());
      if (bo_) bo_->Frame(kFrameTime.count());
      spectator_.Frame();
      std::this_thread::sleep_until(start + kFrameTime);
    }
  }

  void RunUntilIdle() {
    RunUntil(
        [&] { return host_.idle() && ada_.idle() && (!bo_ || bo_->idle()) && spectator_.idle(); });
  }

  // Lets everyone finish what they are doing, and then takes a picture.
  void Show(const char* name, const Camera& camera) {
    RunUntilIdle();
    spectator_.Shoot(name, camera,
                     std::max({host_.revision(), ada_.revision(), bo_ ? bo_->revision() : 0}));
    RunUntilIdle();
  }

  Host host_;
  Player ada_;
  std::optional<Player> bo_;
  Spectator spectator_;
};
