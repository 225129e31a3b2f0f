// What the mirror in host memory hands to an engine in each frame, on a walk through Sponza.

#include <numeric>

#include "remora/host_mirror.h"
#include "tests/bench/hall.h"
#include "tests/client/mirror/harness.h"

namespace remora::test {
namespace {

constexpr int kHostFramesPerS = 60;
constexpr int kHostJoiningFrames = 3 * kHostFramesPerS;
constexpr int kHostWalkingFrames = static_cast<int>(hall::kWalkSeconds) * kHostFramesPerS;

class HostPlayer {
 public:
  HostPlayer(const RemoraClientOptions& options, uint32_t bytes_per_update)
      : client_(Must(Client::Open(options))),
        mirror_(Must(HostMirror::Create(client_, {.bytes_per_update = bytes_per_update}))) {
    Must(client_.WaitForSource(kSettlingS));
  }

  void RunFrame(const Viewer& viewer) {
    const RemoraDouble3 eye_m = ToPublic(viewer.position_m);
    const Stopwatch clock;
    Must(client_.SetView({eye_m, ToPublic(viewer.forward), ToPublic(viewer.velocity_m_s)}));
    const RemoraHostUpdate& update = mirror_.Update({.origin_m = eye_m});
    const double ms = 1000 * clock.seconds();
    double bytes = 0;
    for (const RemoraHostBuffer* buffer : {&update.table, &update.probes}) {
      for (const auto range : std::span(buffer->changed, buffer->changed_count))
        bytes += range.size;
    }
    series_["update_ms"].push_back(ms);
    series_["kb"].push_back(bytes / 1000);
    series_["ranges"].push_back(
        static_cast<double>(update.table.changed_count + update.probes.changed_count));
    behind_.push_back(update.up_to_date == 0);
  }

  // Of the frames since the last report.
  void Report(Figures& figures, const std::string& prefix) {
    for (const auto& [name, values] : series_) {
      for (const auto& [statistic, share] :
           {std::pair{"median_", 0.5}, {"p90_", 0.9}, {"p99_", 0.99}, {"max_", 1.0}}) {
        figures.counters[prefix + statistic + name] = Percentile(values, share);
      }
    }
    int run = 0;
    int longest_run = 0;
    for (const bool behind : behind_) {
      run = behind ? run + 1 : 0;
      longest_run = std::max(longest_run, run);
    }
    const std::vector<double>& kb = series_.at("kb");
    figures.counters[prefix + "mean_kb"] =
        std::reduce(kb.begin(), kb.end()) / static_cast<double>(kb.size());
    figures.counters[prefix + "frames"] = static_cast<double>(behind_.size());
    figures.counters[prefix + "behind_frames"] =
        static_cast<double>(std::ranges::count(behind_, true));
    figures.counters[prefix + "longest_behind_frames"] = longest_run;
    figures.counters[prefix + "cells"] = static_cast<double>(mirror_.latest().cells);
    series_.clear();
    behind_.clear();
  }

 private:
  Client client_;
  HostMirror mirror_;
  std::map<std::string, std::vector<double>> series_;  // By name, a value for each frame.
  std::vector<bool> behind_;
};

// Two players walk side by side. The second has no limit, and so shows what the default holds back.
// With reflections, a frame in which a probe fades also counts as behind.
void HostWalk(Figures& figures, bool reflections) {
  const auto server = ServeSceneNamed("sponza");
  const RemoraClientOptions options{.address = server->address().c_str(),
                                    .reflections = reflections};
  HostPlayer ordinary(options, 0);
  HostPlayer unlimited(options, UINT32_MAX);
  const auto play = [&](const std::string& prefix, int frames, const auto& viewer_at) {
    const Stopwatch clock;
    for (int frame = 0; frame < frames; ++frame) {
      const double seconds = static_cast<double>(frame) / kHostFramesPerS;
      const Viewer viewer = viewer_at(seconds);
      clock.SleepUntil(seconds);
      ordinary.RunFrame(viewer);
      unlimited.RunFrame(viewer);
    }
    ordinary.Report(figures, prefix);
    unlimited.Report(figures, prefix + "unlimited_");
  };
  const Viewer standing = hall::Standing();
  play("joining_", kHostJoiningFrames, [&](double) { return standing; });
  play("", kHostWalkingFrames, hall::WalkerAt);
}

const bool kHostMirrorBenchmarks =
    Measure("Client/HostWalk", [](Figures& figures) { HostWalk(figures, false); }) &&
    Measure("Client/HostWalkReflecting", [](Figures& figures) { HostWalk(figures, true); });

}  // namespace
}  // namespace remora::test
