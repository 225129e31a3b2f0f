// remora.hlsl and remora.metal against remora.glsl, on the same bytes from a real server.
#include <gtest/gtest.h>

#include <cstring>
#include <iostream>

#include "absl/strings/str_format.h"
#include "kernels/core/sampling.h"
#include "remora/host_mirror.h"
#include "shaders/tint.h"
#include "tests/client/glowing_box.h"
#include "tests/client/mirror/gpu_fixture.h"
#include "tests/client/reflect/rooms.h"
#include "tests/support/paths.h"

namespace remora::test {
namespace {

constexpr uint32_t kGlslCalls[] = {
#include "calls.comp.inc"
};
constexpr uint32_t kHlslCalls[] = {
#include "calls.hlsl.inc"
};
constexpr uint32_t kCallsGroupSize = 64;
constexpr size_t kCallCount = size_t{16} * kCallsGroupSize;

struct CallQuery {
  vec3 position_m;
  float footprint_m;
  vec4 geometric_normal;
  vec3 direction;  // Also the shading normal.
  float roughness;
};

constexpr std::array kAnswerRows = {"RemoraSample",    "found, level, confidence, footprint",
                                    "RemoraSampleAt",  "RemoraSampleAir",
                                    "RemoraReflect",   "RemoraReflectAt",
                                    "RemoraReflectLit"};
using CallAnswer = std::array<vec4, kAnswerRows.size()>;

// Two rooms with 2 cm between them, whose walls glow in many colours. Neither they nor the origin
// lie on the lattice.
const std::array kThinWalledRooms = {
    GlowingRoom{{-1.43, -0.2, -0.8}, {0.06, 1.3, 0.7}},
    GlowingRoom{{0.08, -0.2, -0.8},
                {1.31, 1.3, 0.7},
                {vec3(300), vec3(1, 2, 9), vec3(2), vec3(3), vec3(40, 4, 1), vec3(1)}}};
constexpr dvec3 kCallsOriginM(1.37, 2.11, -0.53);

// On the walls, with true and with tilted normals; in the air; and so far off that nothing is
// found.
std::vector<CallQuery> CallQueries() {
  Random random(1);
  std::vector<CallQuery> queries;
  for (int i = 0; queries.size() < kCallCount; ++i) {
    const GlowingRoom& room = kThinWalledRooms[i % 2];
    const int wall = i / 2 % 6;
    vec3 position_m = room.PointOf(wall, random.Next3());
    vec3 normal = AxisOf(wall / 2) * (wall % 2 == 0 ? 1.0f : -1.0f);
    if (i % 5 == 0) normal = Basis(normal).ToWorld(SampleCap(random.Next2(), 0.5f));
    const vec3 direction = Basis(normal).ToWorld(SampleCap(random.Next2(), -0.2f));
    if (i % 7 == 0) {
      position_m = mix(room.low_m, room.high_m, random.Next3());
      normal = vec3(0);
    }
    if (i % 101 == 0) position_m.x += 1e5f;
    queries.push_back({position_m - vec3(kCallsOriginM), random.Next() * random.Next(),
                       vec4(normal, 0), direction, random.Next()});
  }
  return queries;
}

bool HasEveryKindOfCell(const RemoraHostBuffer& table) {
  const auto* words = static_cast<const uint32_t*>(table.bytes);
  const std::span slots(reinterpret_cast<const KeyedCell*>(words + 64), words[3]);
  const auto has = [&](const auto& is_of_kind) {
    return std::ranges::any_of(slots, [&](const KeyedCell& slot) {
      return (RemoraFlags(slot.cell) & kRemoraPresent) != 0 &&
             is_of_kind(SplitKey(slot.key), slot.cell);
    });
  };
  return has([](uvec2, RemoraCell cell) { return (cell.walls.y & kRemoraWallMask) != 0; }) &&
         has([](uvec2, RemoraCell cell) { return (RemoraFlags(cell) & kRemoraFiner) != 0; }) &&
         has([](uvec2 key, RemoraCell) { return RemoraKeyPart(key) > 0; }) &&
         has([](uvec2 key, RemoraCell) { return RemoraKeyFacing(key) == kRemoraAir; }) &&
         has([](uvec2 key, RemoraCell) { return RemoraKeyFacing(key) == kRemoraTint; });
}

bool HasEveryKindOfAnswer(std::span<const CallAnswer> answers) {
  // Without a probe, a reflection is the irradiance over pi.
  const size_t from_probes = std::ranges::count_if(answers, [](const CallAnswer& rows) {
    return rows[1].x == 1 && ErrorOf(vec3(rows[6]) * kPi, vec3(rows[0])) > 0.01f;
  });
  const size_t from_finer_cells = std::ranges::count_if(answers, [](const CallAnswer& rows) {
    const float own_level = floor(RemoraLod(rows[1].w, Lattice().cells_per_m()));
    return rows[1].x == 1 && rows[1].y < own_level - 0.1f;
  });
  return from_probes > answers.size() * 4 / 5 && from_finer_cells > answers.size() / 100 &&
         std::ranges::any_of(answers, [](const CallAnswer& rows) { return rows[1].x == 0; });
}

// Every number is within 0.5% of itself, or of a hundredth of the largest in its row.
void ExpectSameAnswers(std::string_view language, std::span<const CallAnswer> answers,
                       std::span<const CallAnswer> glsl) {
  ASSERT_EQ(answers.size(), glsl.size());
  for (size_t row = 0; row < kAnswerRows.size(); ++row) {
    std::vector<double> errors;
    double sum = 0;
    for (size_t i = 0; i < glsl.size(); ++i) {
      const vec4 truth = glsl[i][row];
      const float least = std::max({truth.x, truth.y, truth.z, truth.w, 1e-3f}) / 100;
      const vec4 error = 100.0f * (answers[i][row] - truth) / max(truth, least);
      for (int k = 0; k < (row == 1 ? 4 : 3); ++k) {
        ASSERT_LE(abs(error[k]), 0.5f) << language << ", " << kAnswerRows[row] << ", query " << i;
        errors.push_back(abs(error[k]));
        sum += error[k];
      }
    }
    std::ranges::sort(errors);
    const auto at = [&](size_t percent) { return errors[(errors.size() - 1) * percent / 100]; };
    std::cout << absl::StrFormat(
        "%s, %s: median %.2g%%, p90 %.2g%%, p99 %.2g%%, max %.2g%%, bias %.2g%%\n", language,
        kAnswerRows[row], at(50), at(90), at(99), at(100), sum / errors.size());
  }
}

std::string CopyOf(const void* bytes, size_t size) {
  return {static_cast<const char*>(bytes), size};
}

// What a language's calls read, and what those in GLSL gave.
struct Calls {
  std::string table;
  std::string probes;
  std::string queries;
  std::vector<CallAnswer> in_glsl;
};

class CallsOnGpu {
 public:
  CallsOnGpu(const gpu::Gpu& gpu, std::span<const uint32_t> spirv)
      : gpu_(gpu),
        pass_(Must(gpu::Compute::Create(gpu.device(), {.shaders = {spirv}, .buffers = 4}))) {}

  [[nodiscard]] std::vector<CallAnswer> Run(const Calls& calls) const {
    const gpu::Buffer table = Upload(calls.table);
    const gpu::Buffer probes = Upload(calls.probes);
    const gpu::Buffer queries = Upload(calls.queries);
    const gpu::Buffer answers = Create(kCallCount * sizeof(CallAnswer), gpu::Memory::kReadback);
    pass_.Write(
        0, {table.descriptor(), probes.descriptor(), queries.descriptor(), answers.descriptor()});
    Must(gpu_.Run([&](VkCommandBuffer commands) {
      pass_.Bind(commands, 0, 0);
      vkCmdDispatch(commands, kCallCount / kCallsGroupSize, 1, 1);
    }));
    return {answers.mapped<CallAnswer>().begin(), answers.mapped<CallAnswer>().end()};
  }

 private:
  [[nodiscard]] gpu::Buffer Create(size_t size, gpu::Memory memory) const {
    return Must(
        gpu::Buffer::Create(gpu_.device(), size, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, memory));
  }

  [[nodiscard]] gpu::Buffer Upload(std::string_view bytes) const {
    gpu::Buffer buffer = Create(bytes.size(), gpu::Memory::kUpload);
    std::ranges::copy(bytes, buffer.mapped<char>().begin());
    return buffer;
  }

  const gpu::Gpu& gpu_;
  gpu::Compute pass_;
};

// Traces only until the look-ups have all kinds of things to read. Noise is the same to them all.
Calls TraceCalls(const gpu::Gpu& gpu) {
  Scene scene;
  kThinWalledRooms[0].AddTo(scene, "Left");
  kThinWalledRooms[1].AddTo(scene, "Right");
  const CallsOnGpu glsl(gpu, kGlslCalls);
  const auto server = ServeScene(scene);
  Client client = Must(Client::Open({.address = server->address().c_str(),
                                     .table_slots = 1 << 14,
                                     .reflections = 1,
                                     .probe_slots = 64}));
  HostMirror mirror = Must(HostMirror::Create(client));
  const RemoraView views[] = {{.position_m = {-0.7, 0.5, 0}, .resolution_scale = 0.125f},
                              {.position_m = {0.9, 0.6, 0.2}, .resolution_scale = 0.1f}};
  Must(client.SetViews(views));

  const std::vector<CallQuery> queries = CallQueries();
  Calls calls{.queries = CopyOf(queries.data(), std::span(queries).size_bytes())};
  const bool has_all = WaitUntil([&] {
    const RemoraHostUpdate& update = mirror.Update({.origin_m = ToPublic(kCallsOriginM)});
    if (update.up_to_date == 0 || !HasEveryKindOfCell(update.table)) return false;
    calls.table = CopyOf(update.table.bytes, update.table.size);
    calls.probes = CopyOf(update.probes.bytes, update.probes.size);
    calls.in_glsl = glsl.Run(calls);
    return HasEveryKindOfAnswer(calls.in_glsl);
  });
  if (!has_all) throw std::runtime_error("some kind of cell, or the probes, never arrived");
  return calls;
}

class ShaderLanguages : public GpuFixture {
 protected:
  [[nodiscard]] const Calls& calls() const {
    static const Calls kTraced = TraceCalls(*gpu_);
    return kTraced;
  }
};

TEST_F(ShaderLanguages, HlslAgreesWithGlsl) {
  ExpectSameAnswers("HLSL", CallsOnGpu(*gpu_, kHlslCalls).Run(calls()), calls().in_glsl);
}

TEST_F(ShaderLanguages, MetalAgreesWithGlslWhenCompiledAsCpp) {
  const auto clang = FindTool("clang++");
  if (!clang) GTEST_SKIP() << "clang++ is not installed";
  const TemporaryFolder folder;
  const Outcome compiled =
      RunProgram({*clang, "-xc++", "-std=c++14", "-Wall", "-Wextra", "-Wdouble-promotion",
                  "-Werror", "-flax-vector-conversions=none", "-Itests/client/shaders/metal", "-I",
                  ProgramPath("../share/remora/shaders"), "tests/client/shaders/calls.metal", "-o",
                  folder / "calls"});
  ASSERT_EQ(compiled.status, 0) << compiled.err;

  for (const std::string resources : {"buffers", "textures"}) {
    const Outcome ran = RunProgram(
        {folder / "calls", resources, folder.Write("table", calls().table),
         folder.Write("probes", calls().probes), folder.Write("queries", calls().queries)});
    ASSERT_EQ(ran.status, 0) << ran.err;
    std::vector<CallAnswer> answers(ran.out.size() / sizeof(CallAnswer));
    std::memcpy(answers.data(), ran.out.data(), std::span(answers).size_bytes());
    ExpectSameAnswers("Metal with " + resources, answers, calls().in_glsl);
  }
}

}  // namespace
}  // namespace remora::test
