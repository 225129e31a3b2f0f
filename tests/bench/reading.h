// The light that one frame read at some points, and the figures that are made of it.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tests/bench/figures.h"
#include "tests/bench/ground_truth.h"

namespace remora::test {

struct Reading {
  std::vector<vec3> lux;  // Black at a miss.
  double misses_pct = 0;
  std::chrono::steady_clock::time_point time;  // When the frame took its cells.
};

// "Time until 5%" and "rays to 5%" end at the first frame whose median error is at most this.
inline constexpr double kUsableErrorPct = 5;

// Sets the counters PREFIXmedian_pct, PREFIXp90_pct, PREFIXp99_pct and PREFIXbias_pct.
inline void Report(Figures& figures, const std::string& prefix, const Errors& errors) {
  figures.counters[prefix + "median_pct"] = errors.median;
  figures.counters[prefix + "p90_pct"] = errors.p90;
  figures.counters[prefix + "p99_pct"] = errors.p99;
  figures.counters[prefix + "bias_pct"] = errors.bias;
}

// Those, and PREFIXmisses_pct.
inline void Report(Figures& figures, const std::string& prefix, const Reading& reading,
                   const Truth& truth) {
  Report(figures, prefix, Compare(reading.lux, truth.lux));
  figures.counters[prefix + "misses_pct"] = reading.misses_pct;
}

}  // namespace remora::test
