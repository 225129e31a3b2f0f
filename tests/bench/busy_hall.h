// Sponza with things that move. Every motion passes through the file's own pose at time 0, so one
// truth serves the scene whether it moves or stands still.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "remora/client.h"
#include "shaders/maths.h"
#include "tests/bench/harness.h"

namespace remora::test {

enum class Mover : uint8_t {
  kPebble,  // 1 cm across and 50 m below the floor, where nobody can see it.
  kCrate,   // 50 cm across, anywhere in the air of the hall.
  kStatue,  // 1.7 m high and of 4,700 triangles, on the floor.
  kWalker,  // As high and of 10,000 triangles, which 25 joints and a morph target pose.
};

// A scene file in a temporary folder. The movers are nodes that share one mesh.
class BusyHall {
 public:
  BusyHall(Mover mover, int count);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] size_t count() const { return orbits_.size(); }
  [[nodiscard]] const std::string& name(size_t i) const { return orbits_[i].name; }

  // Each goes round a level circle of 30 cm radius, at about 1 m/s.
  [[nodiscard]] dvec3 PlaceAt(size_t i, double seconds) const;
  // The edits that put them all there, and pose walkers. They last until the next call.
  [[nodiscard]] std::vector<RemoraEdit> MovesAt(double seconds);

  // Walkers are rigid in the file. This gives their mesh its rig.
  void SendRig(Client& editor) const;

 private:
  struct Orbit {
    std::string name;
    dvec3 home_m{0};
    double phase_rad = 0;
    double rad_per_s = 0;
  };

  Mover mover_;
  TemporaryFolder folder_;
  std::string path_ = folder_ / "sponza.gltf";
  std::vector<Orbit> orbits_;
  std::vector<Deformation> poses_;
  std::vector<RemoraPose> public_poses_;
};

// Adds a lamp of 1 cd, which under Sponza's sun changes nothing that can be seen, and carries it up
// and down the hall at walking speed.
RemoraEdit AddTorch();
std::vector<RemoraEdit> CarryTorch(double seconds);

// The edits of a frame, by its time.
using Motion = std::function<std::vector<RemoraEdit>(double seconds)>;

inline constexpr double kEditsPerS = 30;

// Applies `motion` at a rate, or as often as the server takes it, starting at its time
// `from_s`. It ends with time `to_s` exactly, or once `stop` is requested. Returns the rate.
double Drive(Client& editor, const Motion& motion, double from_s, double to_s,
             const std::stop_token& stop = {}, double batches_per_s = kEditsPerS);

}  // namespace remora::test
