// Stands in for table_bench.cu in a build without CUDA, whose goals must not pass unmeasured.

#include "tests/bench/harness.h"

namespace remora::test {
namespace {

const bool kNoTableBenchmark = Measure("Table/Server", [](Figures& /*figures*/) {
  throw std::runtime_error("needs a build with CUDA");
});

}  // namespace
}  // namespace remora::test
