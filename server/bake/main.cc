// remora-bake.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "proto/wording/printable.h"
#include "server/backend_choice.h"
#include "server/bake/bake_flags.h"
#include "server/scene/open_scene.h"

namespace remora {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<bool> stop_requested = false;

double SecondsSince(Clock::time_point then) {
  return std::chrono::duration<double>(Clock::now() - then).count();
}

void Say(const std::string& line) {
  std::fprintf(stderr, "remora-bake: %s\n", Printable(line).c_str());
}

// Redrawn in place on a terminal, and a line now and then in a log.
class ProgressBar {
 public:
  void Draw(const BakeProgress& progress) {
    if (SecondsSince(drawn_) < (is_terminal_ ? 0.2 : 10)) return;
    drawn_ = Clock::now();
    constexpr int kWidth = 30;
    const auto filled = static_cast<size_t>(kWidth * progress.fraction);
    std::string line = absl::StrFormat("[%-*s] %3.0f%%  ", kWidth, std::string(filled, '#'),
                                       100 * progress.fraction);
    line += progress.part == 0 ? "planning"
                               : absl::StrCat("part ", progress.part, " of ", progress.parts);
    if (progress.seconds_left) {
      const auto left = static_cast<int64_t>(std::ceil(std::min(*progress.seconds_left, 1e9)));
      absl::StrAppendFormat(&line, ", %d:%02d:%02d left", left / 3600, left / 60 % 60, left % 60);
    }
    std::fprintf(stderr, is_terminal_ ? "\r%s\033[K" : "%s\n", line.c_str());
  }

  void Clear() const {
    if (is_terminal_) std::fputs("\r\033[K", stderr);
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point drawn_;
};

// Finds out now, not after an hour's baking.
absl::Status CheckWritable(const std::filesystem::path& out) {
  const std::filesystem::path folder = out.has_parent_path() ? out.parent_path() : ".";
  if (access(folder.c_str(), W_OK) == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("can't write ", out.string(), ": ", std::generic_category().message(errno)));
}

absl::Status LeftAlone(const std::filesystem::path& out, const absl::Status& why) {
  // A file of another kind may be someone's work.
  const char* remove = absl::IsInvalidArgument(why) ? "" : "remove it, or ";
  return {why.code(), absl::StrCat("won't overwrite ", out.string(), ": ", why.message(), "; ",
                                   remove, "pick another --out")};
}

absl::StatusOr<uint64_t> Save(Baker& baker, const std::filesystem::path& out) {
  const absl::StatusOr<CacheWriter> file = baker.ToFile();
  if (!file.ok()) return file.status();
  if (absl::Status status = file->Commit(out); !status.ok()) return status;
  return file->cell_count();
}

// On stderr, as scripts parse the line on stdout.
void ReportQuality(Baker& baker, const BakeOptions& options) {
  const std::optional<BakeQuality> quality = baker.Quality();
  if (!quality) return;
  Say(
      absl::StrFormat("reached cells of %g m, whose estimated error is %.1f%% at the median and "
                      "%.1f%% at p90",
                      quality->cell_size_m, 100 * quality->median_error, 100 * quality->p90_error));
  if (baker.settled() || stop_requested) return;
  const float finest_m = options.world.cell_size_m;
  Say(absl::StrFormat(
      "warning: the %g s ran out before all cells met --settled-error %g%s; run it again, or give "
      "it more --seconds",
      options.seconds, options.world.settled_error,
      quality->cell_size_m > finest_m ? absl::StrFormat(" or were %g m wide", finest_m) : ""));
}

absl::Status RunAndSave(Baker& baker, const BakeFlags& flags) {
  const Clock::time_point start = Clock::now();
  Clock::time_point saved = start;
  double interval_s = flags.save_interval_s;
  ProgressBar bar;
  absl::Status baked = baker.Run([&](const BakeProgress& progress) {
    bar.Draw(progress);
    if (progress.part > 0 && SecondsSince(saved) >= interval_s) {
      saved = Clock::now();
      const absl::Status status = Save(baker, flags.out).status();
      if (!status.ok() && !absl::IsFailedPrecondition(status)) {
        bar.Clear();
        Say(absl::StrCat("warning: ", status.message()));
      }
      interval_s = std::max(flags.save_interval_s, 10 * SecondsSince(saved));
    }
    return !stop_requested;
  });
  bar.Clear();
  if (!baked.ok()) return baked;  // What a failing device has lit is not to be trusted.

  const absl::StatusOr<uint64_t> cells = Save(baker, flags.out);
  if (!cells.ok()) return cells.status();
  std::error_code ignored;
  const uintmax_t bytes = std::filesystem::file_size(flags.out, ignored);
  absl::PrintF("wrote %s: %d cells, %d bytes (%.2f a cell), %.1f s; %s\n",
               Printable(flags.out.string()), *cells, bytes,
               static_cast<double>(bytes) / static_cast<double>(*cells), SecondsSince(start),
               baker.settled() ? "the light has settled" : "run it again to go on");
  std::fflush(stdout);
  ReportQuality(baker, flags.options);
  return absl::OkStatus();
}

absl::Status Bake(BakeFlags flags) {
  const absl::StatusOr<BackendChoice> device = ChooseBackend(flags.backend);
  if (!device.ok()) return device.status();
  flags.options.world.backend = device->backend;
  if (absl::Status status = CheckWritable(flags.out); !status.ok()) return status;
  absl::StatusOr<OpenedScene> scene = OpenScene(flags.scene, flags.scene_options);
  if (!scene.ok()) return scene.status();

  const absl::StatusOr<std::unique_ptr<CacheReader>> earlier = CacheReader::Open(flags.out);
  if (!earlier.ok() && !absl::IsNotFound(earlier.status()))
    return LeftAlone(flags.out, earlier.status());
  float& cell_size_m = flags.options.world.cell_size_m;
  cell_size_m = flags.cell_size_m.value_or(earlier.ok() ? (*earlier)->info().lattice.cell_size_m
                                                        : cell_size_m);
  flags.options.scene_name =
      flags.scene.empty() ? "the built-in scene" : flags.scene.filename().string();
  Baker baker(std::move(scene->editor), flags.options);
  if (earlier.ok()) {
    if (absl::Status status = baker.Resume(**earlier); !status.ok())
      return LeftAlone(flags.out, status);
    Say(absl::StrCat("going on from the ", (*earlier)->cell_count(), " cells of ",
                     flags.out.string()));
  }
  for (const int signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int) { stop_requested = true; });
  for (const std::string& warning : scene->warnings) Say("warning: " + warning);
  Say("tracing on " + device->description);
  return RunAndSave(baker, flags);
}

}  // namespace
}  // namespace remora

int main(int argc, char** argv) {
  // A closed log or a file that may not grow is an error to report, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const absl::StatusOr<remora::BakeFlags> flags = remora::ParseBakeFlags(argc, argv);
  if (absl::IsCancelled(flags.status())) return 0;
  const absl::Status status = flags.ok() ? remora::Bake(*flags) : flags.status();
  if (!status.ok()) remora::Say(std::string(status.message()));
  return status.ok() ? 0 : 1;
}
