#include "tests/bench/player.h"

#include <utility>

#include "tests/client/mirror/harness.h"

namespace remora::test {
namespace {

constexpr std::chrono::nanoseconds kFramePeriod{1'000'000'000 / 60};
constexpr double kAnswerTimeoutS = 60;

}  // namespace

Player::Player(const RemoraClientOptions& options)
    : client_(Must(Client::Open(options))),
      mirror_(Must(Mirror::Create(client_, TableReader::SharedGpu().mirror_options()))),
      reader_(mirror_.descriptor()),
      render_thread_([this](const std::stop_token& stop) { RenderUntil(stop); }) {
  Must(client_.WaitForSource(kAnswerTimeoutS));
  // Drivers may compile a shader at its first use.
  const ShadedPoint anywhere{dvec3(0), {0, 1, 0}, {0, 1, 0}};
  Read({&anywhere, 1});
}

void Player::Look(const Viewer& viewer) {
  Must(client_.SetView({.position_m = ToPublic(viewer.position_m),
                        .forward = ToPublic(viewer.forward),
                        .velocity_m_s = ToPublic(viewer.velocity_m_s),
                        .resolution_scale = viewer.resolution_scale}));
  const std::lock_guard lock(mutex_);
  eye_m_ = viewer.position_m;
}

void Player::Watch(std::span<const ShadedPoint> points) {
  std::vector<RemoraSpot> spots;
  for (const ShadedPoint& point : points) {
    spots.push_back({ToPublic(point.position_m), ToPublic(point.geometric_normal)});
  }
  Must(client_.SetSpots(spots));
}

Reading Player::ReadAt(const Stopwatch& clock, double seconds,
                       std::span<const ShadedPoint> points) {
  clock.SleepUntil(seconds - std::chrono::duration<double>(kFramePeriod).count());
  return Read(points);
}

bool Player::Settle(double timeout_s) {
  const Stopwatch waited;
  while (!AwaitFrame({}).settled) {
    if (waited.seconds() > timeout_s) return false;
  }
  return true;
}

Player::Shown Player::AwaitFrame(std::span<const ShadedPoint> points) {
  std::unique_lock lock(mutex_);
  request_ = Request{points, {}};
  std::future<Shown> shown = request_->shown.get_future();
  lock.unlock();
  return shown.get();
}

void Player::RenderUntil(const std::stop_token& stop) {
  std::exception_ptr failure;  // The first one, which every later request gets.
  for (auto due = Stopwatch::Clock::now(); !stop.stop_requested();
       due = std::max(due + kFramePeriod, Stopwatch::Clock::now())) {
    std::this_thread::sleep_until(due);
    std::unique_lock lock(mutex_);
    Request request = std::exchange(request_, std::nullopt).value_or(Request());
    const dvec3 eye_m = eye_m_;
    lock.unlock();
    try {
      if (!failure) request.shown.set_value(RenderFrame(eye_m, request.points));
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    if (failure) request.shown.set_exception(failure);
  }
}

Player::Shown Player::RenderFrame(dvec3 eye_m, std::span<const ShadedPoint> points) {
  // Asked before the update, so that a mirror which is then up to date has all of that light.
  const bool stream_settled = client_.state().settled != 0;
  const auto update = [&](VkCommandBuffer commands) {
    mirror_.Update({.commands = commands, .origin_m = ToPublic(eye_m)});
  };
  Reading reading = reader_.RunFrame(update, eye_m, points);
  ++frames_;
  cells_uploaded_ = mirror_.stats().uploads;
  return {std::move(reading), stream_settled && mirror_.stats().up_to_date != 0};
}

}  // namespace remora::test
