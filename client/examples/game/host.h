// The game's host has an editor's token. It builds the level and moves the sun.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "blocks.h"

class Host {
 public:
  explicit Host(const RemoraClientOptions& options)
      : client_(Check(remora::Client::Open(options))) {
    Blocks level;
    level.AddStuff("Grass", kGrass);
    level.AddStuff("Plaster", {0.75f, 0.7f, 0.6f});
    level.AddStuff("Wood", {0.35f, 0.17f, 0.07f});
    level.AddBlock("Grass", nullptr, {-9, -0.2, -7}, {9, 0, 8});
    // A hut, with a doorway to the south.
    level.AddBlock("Plaster", nullptr, {-4, 0, -3}, {0, 2.6, -2.8});
    level.AddBlock("Plaster", nullptr, {-4, 0, -2.8}, {-3.8, 2.6, 0.8});
    level.AddBlock("Plaster", nullptr, {-0.2, 0, -2.8}, {0, 2.6, 0.8});
    level.AddBlock("Plaster", nullptr, {-4, 0, 0.8}, {-2.5, 2.6, 1});
    level.AddBlock("Plaster", nullptr, {-1.5, 0, 0.8}, {0, 2.6, 1});
    level.AddBlock("Plaster", nullptr, {-2.5, 2.1, 0.8}, {-1.5, 2.6, 1});
    level.AddBlock("Wood", nullptr, {-4.2, 2.6, -3.2}, {0.2, 2.8, 1.2});
    // The door turns about its hinge. Every player may move it, and none may remove it.
    level.AddPivot("Door", nullptr, {-2.55, 0, 1});
    level.AddBlock("Wood", "Door", {0, 0, 0}, {1.1, 2.15, 0.06});
    level.Add({.kind = kRemoraSetAccess, .name = "Door", .grant = {"*", kRemoraAccessChange}});
    // The server dims and reddens the sun as it sinks, and the sky follows it.
    level.Add(
        {.kind = kRemoraAddLight,
         .new_name = "Sun",
         .fields = kRemoraFieldKind | kRemoraFieldIntensity | kRemoraFieldDirection,
         .light = {
             .kind = kRemoraDirectionalLight, .intensity = 100'000, .direction = SunDirection()}});
    level.Add({.kind = kRemoraSetSky,
               .fields = kRemoraFieldPhysicalSky | kRemoraFieldGroundAlbedo,
               .physical_sky = {.on = 1, .ground_albedo = kGrass}});
    last_edit_ = level.Queue(client_);
  }

  void PassTimeUntil(double hour) { final_hour_ = hour; }

  void Frame(double seconds) {
    Check(client_.TakeEditError());
    if (hour_ >= final_hour_) return;
    hour_ = std::min(hour_ + kHoursPerSecond * seconds, final_hour_);
    last_edit_ = Check(client_.Queue({.kind = kRemoraSetLight,
                                      .name = "Sun",
                                      .fields = kRemoraFieldDirection,
                                      .light = {.direction = SunDirection()}}));
  }

  [[nodiscard]] bool idle() const { return hour_ >= final_hour_ && last_edit_.done(); }
  [[nodiscard]] uint64_t revision() const { return last_edit_.revision(); }

 private:
  static constexpr RemoraFloat3 kGrass = {0.2f, 0.32f, 0.1f};
  static constexpr double kHoursPerSecond = 8;

  // It rises in the east (+x) at six, and stands 50° high in the south (+z) at noon.
  [[nodiscard]] RemoraDouble3 SunDirection() const {
    const double turn = (hour_ - 6) / 12 * std::numbers::pi;
    return {-std::cos(turn), -0.77 * std::sin(turn), -0.64 * std::sin(turn)};
  }

  remora::Client client_;
  remora::Ticket last_edit_;
  double hour_ = 6.6;
  double final_hour_ = hour_;
};
