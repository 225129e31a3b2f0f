// Gets light as a game does: a real client, and a Vulkan mirror with its default limit on uploads,
// which a render thread updates 60 times a second.
#pragma once

#include <atomic>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "remora/mirror.h"
#include "tests/bench/harness.h"
#include "tests/bench/table_reader.h"

namespace remora::test {

// How long a benchmark waits for light to settle. A GPU needs a few seconds for a view.
inline constexpr double kSettlingS = 20;

// One thread at a time calls it. Failures throw.
class Player {
 public:
  // Once this returns, frames are running and their shaders are compiled. Nothing is asked for yet.
  explicit Player(const RemoraClientOptions& options);
  explicit Player(const std::string& address)
      : Player(RemoraClientOptions{.address = address.c_str()}) {}

  // Each replaces the last of its kind. Watched points are lit and read at the finest cells.
  void Look(const Viewer& viewer);
  void Watch(std::span<const ShadedPoint> points);

  // What the next frame shows.
  Reading Read(std::span<const ShadedPoint> points) { return AwaitFrame(points).reading; }
  // What the last frame that begins before that time shows.
  Reading ReadAt(const Stopwatch& clock, double seconds, std::span<const ShadedPoint> points);

  // Waits for a frame in which the light is final and all of it is in the mirror. False if the
  // time ran out.
  bool Settle(double timeout_s);

  [[nodiscard]] RemoraClientState state() const { return client_.state(); }
  // Totals. A frame that is late is not made up for, so a slow device has fewer than 60 a second.
  [[nodiscard]] uint64_t frames() const { return frames_; }
  [[nodiscard]] uint64_t cells_uploaded() const { return cells_uploaded_; }

 private:
  struct Shown {
    Reading reading;
    bool settled = false;
  };
  struct Request {
    std::span<const ShadedPoint> points;
    std::promise<Shown> shown;
  };

  Shown AwaitFrame(std::span<const ShadedPoint> points);
  void RenderUntil(const std::stop_token& stop);
  Shown RenderFrame(dvec3 eye_m, std::span<const ShadedPoint> points);

  Client client_;
  Mirror mirror_;
  TableReader reader_;
  std::atomic<uint64_t> frames_ = 0;
  std::atomic<uint64_t> cells_uploaded_ = 0;

  std::mutex mutex_;
  dvec3 eye_m_{0};
  std::optional<Request> request_;

  std::jthread render_thread_;
};

}  // namespace remora::test
