// remora probe: a light meter for lists of points.
#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/probe_reader.h"
#include "client/cli/source.h"
#include "client/client_impl.h"
#include "client/vulkan/device.h"
#include "proto/codec/probe.h"
#include "proto/transport/edit_limits.h"

namespace remora::cli {
namespace {

// Longer lists take turns, so that the finest cells of all the points in hand fit the table. Larger
// batches or fewer slots lose cells to eviction. The opposite costs waits and GPU memory.
constexpr size_t kProbeBatchPoints = 16384;
constexpr size_t kProbeSlotsPerPoint = 1024;
constexpr size_t kProbeMinSlots = 1 << 19;
constexpr size_t kProbeMaxSlots = 1 << 21;
// The same for reflections and their probes. The slots fit the smallest buffer that Vulkan allows.
constexpr size_t kReflectionBatchPoints = 512;
constexpr size_t kProbesPerPoint = 11;
constexpr size_t kMostReflectionProbes = 3968;
// No frame rate is at stake, so light comes faster than in a game. Less makes a long list slow, and
// more only takes more of the link.
constexpr uint32_t kProbeBytesPerSecond = 50'000'000;
// The part of the timeout that is kept for reading the table and printing. More takes time from the
// light, and less makes the command overrun its timeout.
constexpr double kWindUpShare = 0.1;
constexpr double kMinWindUpS = 0.35;
constexpr double kMaxWindUpS = 1;

// Direct light has no best value so far, so it gets this long even past the timeout. Less fails on
// a busy server; more overruns the timeout further on a silent one.
constexpr double kMinDirectWaitS = 10;

std::vector<RemoraSpot> SpotsAt(std::span<const ProbePoint> points) {
  std::vector<RemoraSpot> spots;
  for (const ProbePoint& point : points) {
    spots.push_back({ToPublic(point.position_m), ToPublic(Direction(point.normal))});
  }
  return spots;
}

// The shortest text that reads back as the same number.
template <typename Number>
void AppendCsvNumber(Number number, std::string& row) {
  std::array<char, 32> text{};
  row.append(text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr) += ',';
}

template <typename Vector>
void AppendCsvNumbers(const Vector& numbers, std::string& row) {
  for (int i = 0; i < 3; ++i) AppendCsvNumber(numbers[i], row);
}

// What a light meter there would show: the luminance of both kinds of light.
void AppendTotalLux(const ProbeReading& cached, vec3 direct_lux, std::string& row) {
  constexpr vec3 kRec709Luminance(0.2126f, 0.7152f, 0.0722f);
  if (!cached.found) return row.push_back(',');
  AppendCsvNumber(dot(cached.light + direct_lux, kRec709Luminance), row);
}

absl::Status PrintReadings(std::span<const ProbePoint> points,
                           std::span<const ProbeReading> answers,
                           const std::optional<std::vector<RemoraFloat3>>& direct_lux,
                           bool reflections) {
  std::fputs(reflections ? "x,y,z,nx,ny,nz,dx,dy,dz,roughness,r,g,b" : "x,y,z,nx,ny,nz,r,g,b",
             stdout);
  std::fputs(direct_lux ? ",direct_r,direct_g,direct_b,total_lux\n" : "\n", stdout);
  for (size_t i = 0; i < points.size(); ++i) {
    std::string row;
    AppendCsvNumbers(points[i].position_m, row);
    AppendCsvNumbers(points[i].normal, row);
    if (reflections) {
      AppendCsvNumbers(points[i].direction, row);
      AppendCsvNumber(points[i].roughness, row);
    }
    if (answers[i].found) {
      AppendCsvNumbers(answers[i].light, row);
    } else {
      row += ",,,";
    }
    if (direct_lux) {
      AppendCsvNumbers(ToGlm((*direct_lux)[i]), row);
      AppendTotalLux(answers[i], ToGlm((*direct_lux)[i]), row);
    }
    row.back() = '\n';
    std::fputs(row.c_str(), stdout);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return absl::ErrnoToStatus(errno, "cannot write the readings");
  }
  const auto misses = std::ranges::count(answers, false, &ProbeReading::found);
  if (misses == 0) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("no data at ", misses, " of ", points.size(), " points"));
}

class ProbeCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add("--points", &points_file_, "CSV with the columns x,y,z,nx,ny,nz; - for stdin")
        .Value("FILE")
        .Required();
    flags.Add("--timeout", &timeout_s_, "Seconds after which to print the best values so far")
        .Value("S")
        .Within(0, 1e7);
    flags.Add("--eye", &eye_m_, "Read what a viewer here would see, in place of the finest cells")
        .Value("X,Y,Z");
    flags.Add("--direct", &direct_, "Add columns for the direct light and the total in lux");
    flags.Add("--reflections", &reflections_,
              "Read reflections in cd/m², for the further columns dx,dy,dz,roughness");
    source_.Declare(flags);
  }

  absl::Status Run() override {
    if (direct_ && reflections_) {
      return absl::InvalidArgumentError(
          "--direct measures irradiance, so it can't go with --reflections");
    }
    std::vector<ProbePoint> points;
    REMORA_GET(points, ReadPointsCsv(points_file_, reflections_ ? PointColumns::kReflection
                                                                : PointColumns::kPoint));
    absl::StatusOr<Client> client = source_.Open({.table_slots = TableSlots(points),
                                                  .bytes_per_s = kProbeBytesPerSecond,
                                                  .skip_scene = 1,
                                                  .reflections = reflections_,
                                                  .probe_slots = ProbeSlots(points)});
    if (!client.ok()) return client.status();
    std::optional<std::vector<RemoraFloat3>> direct_lux;
    if (direct_) REMORA_GET(direct_lux, MeasureDirect(*client, points));
    std::vector<ProbeReading> answers;
    REMORA_GET(answers, Measure(*client, points));
    // The client fetches such bricks again, so the readings are right. But something is faulty.
    if (const uint64_t bricks = client->impl()->session().state().mismatches; bricks > 0) {
      PrintWarning(absl::StrCat(bricks, " bricks differed from the server's"));
    }
    return PrintReadings(points, answers, direct_lux, reflections_);
  }

 private:
  absl::StatusOr<std::vector<RemoraFloat3>> MeasureDirect(
      Client& client, std::span<const ProbePoint> points) const {
    if (absl::Status status = source_.AwaitAnswer(client, SecondsLeft()); !status.ok()) {
      return status;
    }
    std::vector<RemoraFloat3> all;
    while (!points.empty()) {
      const auto batch = points.first(std::min(points.size(), edit_limits::kDirectPoints));
      const auto lux =
          client.WaitForDirect(SpotsAt(batch), std::max(SecondsLeft(), kMinDirectWaitS));
      if (!lux.ok()) return ToAbsl(lux.status());
      all.insert(all.end(), lux->begin(), lux->end());
      points = points.subspan(batch.size());
    }
    return all;
  }

  [[nodiscard]] uint32_t TableSlots(std::span<const ProbePoint> points) const {
    if (eye_m_) return kProbeMinSlots;
    return std::clamp<size_t>(points.size() * kProbeSlotsPerPoint, kProbeMinSlots, kProbeMaxSlots);
  }

  [[nodiscard]] uint32_t ProbeSlots(std::span<const ProbePoint> points) const {
    if (eye_m_) return kDefaultProbes;
    return std::clamp<size_t>(points.size() * kProbesPerPoint, kDefaultProbes,
                              kMostReflectionProbes);
  }

  // How long there is to wait, leaving time to read the table, print and shut Vulkan down.
  [[nodiscard]] double SecondsLeft() const {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    return timeout_s_ - std::clamp(timeout_s_ * kWindUpShare, kMinWindUpS, kMaxWindUpS) -
           spent.count();
  }

  absl::Status Ask(Client& client, std::span<const ProbePoint> points) const {
    if (eye_m_) return ToAbsl(client.SetView({.position_m = ToPublic(*eye_m_)}));
    return ToAbsl(client.SetSpots(SpotsAt(points)));
  }

  absl::StatusOr<std::vector<ProbeReading>> Measure(Client& client,
                                                    std::span<const ProbePoint> points) const {
    const auto next_batch = [&] {
      const size_t most = reflections_ && !eye_m_ ? kReflectionBatchPoints : kProbeBatchPoints;
      return points.first(std::min(points.size(), most));
    };
    // The server works on the first points while the reader starts.
    if (absl::Status status = Ask(client, next_batch()); !status.ok()) return status;
    std::unique_ptr<ProbeReader> reader;
    REMORA_GET(reader, ProbeReader::Create(client, {reflections_, eye_m_.has_value()}));
    if (absl::Status status = source_.AwaitAnswer(client, SecondsLeft()); !status.ok()) {
      return status;
    }

    std::vector<ProbeReading> answers;
    while (!points.empty()) {
      const std::span<const ProbePoint> batch = next_batch();
      const Status waited = client.Wait(SecondsLeft() * static_cast<double>(batch.size()) /
                                        static_cast<double>(points.size()));
      std::vector<ProbeReading> more;
      REMORA_GET(more, reader->Read(batch));
      // Being late is no error, and nor is a server lost after it has delivered.
      const bool delivered =
          std::ranges::count(more, false, &ProbeReading::found) < std::ssize(more);
      const bool harmless =
          waited.ok() || waited.code() == kRemoraDeadlineExceeded ||
          (waited.code() == kRemoraUnavailable && (delivered || !answers.empty()));
      if (!harmless) return ToAbsl(waited);
      answers.insert(answers.end(), more.begin(), more.end());
      points = points.subspan(batch.size());
      if (absl::Status status = Ask(client, next_batch()); !status.ok()) return status;
    }
    return answers;
  }

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  SourceFlags source_;
  std::string points_file_;
  double timeout_s_ = 30;
  bool direct_ = false;
  bool reflections_ = false;
  std::optional<dvec3> eye_m_;
};

}  // namespace

std::unique_ptr<Command> MakeProbeCommand() { return std::make_unique<ProbeCommand>(); }

}  // namespace remora::cli
