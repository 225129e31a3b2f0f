// remora render: a picture or a sequence of them, with no display.
#include <algorithm>
#include <chrono>
#include <deque>
#include <future>
#include <regex>
#include <thread>

#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/cli/picture_flags.h"
#include "client/cli/source.h"
#include "client/conversions.h"
#include "client/preview/image_file.h"
#include "client/preview/scene_loader.h"
#include "client/preview/still.h"
#include "remora/reference.h"

namespace remora::cli {
namespace {

using preview::ImageFormat;
using preview::ViewMode;

// --timeout is for the light. Even at zero, the server has this long to name its scene.
constexpr double kLeastSceneWaitS = 10;
// Misses and exposure are found in a picture with sides under this many pixels. Larger is slow
// without a GPU, and smaller overlooks small surfaces.
constexpr int kThumbnailSide = 500;
// Longer delays the picture once the light has settled, and shorter takes time from a local server.
constexpr std::chrono::milliseconds kLightPollInterval(100);
// The default samples a pixel. More take longer, and fewer leave edges jagged.
constexpr int kGpuSamples = 32;
constexpr int kSoftwareSamples = 4;
constexpr int kReferenceSamples = 1024;
// Frames of a sequence that may be on their way to the disk at once. More take memory; with fewer,
// compressing a frame delays the next.
constexpr size_t kMaxFramesInWriting = 8;

// The path of a sequence's frame: `pattern` with the number in place of its %d or %0Nd.
absl::StatusOr<std::string> FramePath(const std::string& pattern, int frame) {
  if (std::regex_match(pattern, std::regex("[^%]*%(0[1-9])?d[^%]*"))) {
    return absl::StrFormat(*absl::ParsedFormat<'d'>::New(pattern), frame);
  }
  return absl::InvalidArgumentError(
      "with --frames, --out needs one place for the frame's number, as in frame%03d.png");
}

class RenderCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Add("--out", &out_, "A .png, or an .exr in cd/m² (lux for the irradiance and lux views)")
        .Value("FILE")
        .Required();
    flags.Add("--timeout", &timeout_s_, "Seconds after which to draw with the light so far")
        .Value("S")
        .Within(0, 1e7);
    picture_.Declare(flags);
    flags.Add("--eye", &eye_m_, "Move the camera here").Value("X,Y,Z").Within(-1e9, 1e9);
    flags.Add("--target", &target_m_, "Turn the camera to this point")
        .Value("X,Y,Z")
        .Within(-1e9, 1e9);
    flags.Add("--fov", &fov_deg_, "The vertical field of view").Value("DEGREES").Within(0.1, 170);
    flags.Add("--samples", &samples_, "Per pixel; 0 picks what suits the view and the GPU")
        .Value("N")
        .Within(0, REMORA_REFERENCE_PATHS);
    flags
        .Add("--frames", &frames_, "Draw a sequence while edits go on; --out is like frame%03d.png")
        .Value("N")
        .Within(1, 1'000'000);
    flags.Add("--interval", &interval_s_, "Seconds from one frame of a sequence to the next")
        .Value("S")
        .Within(0, 3600);
    flags.Add("--reference", &reference_, "Have the server path-trace the picture, with no cache");
    source_.Declare(flags);
  }

  absl::Status Run() override {
    ivec2 size;
    ImageFormat format{};
    REMORA_GET(size, picture_.Size());
    REMORA_GET(format, preview::FormatFor(out_));
    if (frames_) REMORA_PREVIEW_TRY(FramePath(out_, 0).status());
    REMORA_GET(shot_.appearance, picture_.MakeAppearance());
    if (reference_ && (frames_ || shot_.appearance.view != ViewMode::kLit || picture_.no_direct ||
                       picture_.no_indirect)) {
      return absl::InvalidArgumentError(
          "--reference is one lit picture, so it takes no --frames, --view, --no-direct or "
          "--no-indirect");
    }
    absl::StatusOr<Client> client = source_.Open(picture_.ClientOptions());
    REMORA_PREVIEW_TRY(client.status());
    REMORA_PREVIEW_TRY(source_.AwaitAnswer(*client, std::max(timeout_s_, kLeastSceneWaitS)));

    // The server lights the view while the meshes download and the shaders compile.
    std::shared_ptr<const RemoraScene> description;
    REMORA_GET(description, ToAbsl(client->WaitForScene(std::max(timeout_s_, kLeastSceneWaitS))));
    REMORA_GET(shot_.camera, PickCamera(preview::CamerasOf(*description)));
    std::optional<Reference> reference;
    if (reference_) {
      REMORA_GET(reference, ToAbsl(Reference::Start(*client, preview::SceneCameraOf(shot_.camera),
                                                    size.x, size.y, picture_.matte)));
      if (format == ImageFormat::kExr) return SaveReference(*reference, size, nullptr);
    }
    REMORA_PREVIEW_TRY(ToAbsl(client->SetView(
        preview::ViewOf(shot_.camera, static_cast<float>(picture_.resolution_scale)))));
    preview::SceneLoader loader(*client);
    std::shared_ptr<const preview::RenderScene> scene;
    REMORA_GET(scene, loader.Load(description));
    std::unique_ptr<gpu::Gpu> gpu;
    REMORA_GET(gpu, gpu::Gpu::Create(preview::Renderer::GpuNeeds()));
    std::unique_ptr<preview::Renderer> renderer;
    REMORA_GET(renderer, preview::Renderer::Create(*gpu, *client));
    REMORA_PREVIEW_TRY(renderer->SetScene(scene));
    // Finding misses and metering take only a thumbnail.
    REMORA_PREVIEW_TRY(
        renderer->Resize(max(size / (1 + std::max(size.x, size.y) / kThumbnailSide), 1)));
    REMORA_PREVIEW_TRY(renderer->Draw(shot_));

    bool settled = false;
    REMORA_GET(settled, AwaitLight(*client, *renderer));
    const double waited_s = SecondsSpent();
    REMORA_PREVIEW_TRY(ShowPresent(*client, loader, *renderer));
    REMORA_PREVIEW_TRY(Meter(*renderer));
    REMORA_PREVIEW_TRY(renderer->Resize(size));
    if (reference) return SaveReference(*reference, size, renderer.get());
    samples_ = Samples(format, *gpu);
    double missed = 0;
    REMORA_GET(missed, frames_ ? Film(*client, loader, *renderer, format)
                               : preview::SaveStill(*renderer, shot_, samples_,
                                                    client->state().cell_size_m, out_));
    PrintLine(absl::StrFormat("%s: %dx%d, EV %.1f, %.3f%% misses, %s after %.1f s", out_, size.x,
                              size.y, shot_.appearance.ev100, 100 * missed,
                              settled ? "settled" : "not settled", waited_s));
    if (const int count = renderer->unshadowed_lights(); count > 0) {
      PrintMessage(absl::StrFormat("the %d lights that matter least cast no shadow", count));
    }
    return absl::OkStatus();
  }

 private:
  [[nodiscard]] double SecondsSpent() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  [[nodiscard]] absl::StatusOr<preview::Camera> PickCamera(
      std::span<const preview::Camera> cameras) const {
    preview::Camera camera;
    REMORA_GET(camera, preview::FindCamera(cameras, picture_.camera));
    camera.position_m = eye_m_.value_or(camera.position_m);
    if (fov_deg_) camera.vertical_fov_rad = glm::radians(*fov_deg_);
    if (target_m_) {
      if (length(*target_m_ - camera.position_m) < 1e-9) {
        return absl::InvalidArgumentError("--target is where the camera stands");
      }
      camera.forward = normalize(*target_m_ - camera.position_m);
      camera.up = {0, 1, 0};
    }
    return camera;
  }

  // True if the light settled in time. It draws nothing, which leaves the machine to a server.
  absl::StatusOr<bool> AwaitLight(const Client& client, preview::Renderer& renderer) const {
    while (true) {
      const RemoraClientState stream = client.state();
      const Status status = client.status();
      // A server that is lost after it has delivered leaves a picture all the same.
      const bool late = SecondsSpent() >= timeout_s_;
      if (!status.ok() && (status.code() != kRemoraUnavailable || (late && stream.cells == 0))) {
        return ToAbsl(status);
      }
      REMORA_PREVIEW_TRY(renderer.TakeLight().status());
      if (stream.settled != 0 || late) return stream.settled != 0;
      if (stream.connected != 0) REMORA_PREVIEW_TRY(renderer.RequestMisses());
      std::this_thread::sleep_for(kLightPollInterval);
    }
  }

  // The light is that of the world as it is now, so the scene must be too.
  static absl::Status ShowPresent(const Client& client, preview::SceneLoader& loader,
                                  preview::Renderer& renderer) {
    std::shared_ptr<const RemoraScene> description;
    REMORA_GET(description, ToAbsl(client.WaitForScene(0)));
    if (description != renderer.scene()->description) {
      std::shared_ptr<const preview::RenderScene> scene;
      REMORA_GET(scene, loader.Load(description));
      REMORA_PREVIEW_TRY(renderer.SetScene(scene));
    }
    return renderer.TakeLight().status();
  }

  // Each frame has the scene and the light of its moment, and all have one exposure. Returns their
  // mean share of misses.
  absl::StatusOr<double> Film(const Client& client, preview::SceneLoader& loader,
                              preview::Renderer& renderer, ImageFormat format) const {
    const double start_s = SecondsSpent();
    const int frames = frames_.value_or(1);
    double missed = 0;
    std::deque<std::future<absl::Status>> writes;
    for (int frame = 0; frame < frames; ++frame) {
      std::this_thread::sleep_for(
          std::chrono::duration<double>(start_s + frame * interval_s_ - SecondsSpent()));
      REMORA_PREVIEW_TRY(ShowPresent(client, loader, renderer));
      const RemoraClientState stream = client.state();
      const double time_s = SecondsSpent() - start_s;
      std::string path;
      preview::Still still;
      REMORA_GET(path, FramePath(out_, frame));
      REMORA_GET(still, preview::TakeStill(renderer, shot_, samples_, stream.cell_size_m, format));
      if (stream.connected != 0) REMORA_PREVIEW_TRY(renderer.RequestMisses());
      PrintLine(absl::StrFormat("%s: at %.3f s, revision %d, %.3f%% misses", path, time_s,
                                renderer.scene()->description->revision, 100 * still.missed));
      missed += still.missed / frames;
      writes.push_back(std::async(std::launch::async, preview::WriteStill, std::move(still), path));
      const size_t may_remain = frame + 1 < frames ? kMaxFramesInWriting : 0;
      for (; writes.size() > may_remain; writes.pop_front())
        REMORA_PREVIEW_TRY(writes.front().get());
    }
    return missed;
  }

  // Waits for its samples or for the timeout. Only a PNG needs a renderer, which exposes it as it
  // would its own picture.
  absl::Status SaveReference(const Reference& reference, ivec2 size, preview::Renderer* renderer) {
    RemoraReferenceProgress progress;
    const uint32_t wanted = samples_ > 0 ? samples_ : kReferenceSamples;
    while (progress.paths < wanted && SecondsSpent() < timeout_s_) {
      std::this_thread::sleep_for(kLightPollInterval);
      const Result<RemoraReferenceProgress> read = reference.Read({});
      if (read.ok()) {
        progress = *read;
      } else if (read.status().code() != kRemoraResourceExhausted) {
        return ToAbsl(read.status());
      }
    }
    std::vector<float> nits(size_t{3} * size.x * size.y);
    REMORA_GET(progress, ToAbsl(reference.Read(nits)));
    if (progress.paths == 0) {
      return absl::DeadlineExceededError(
          "the server did not trace all rows within --timeout, or edits kept starting it over");
    }
    if (renderer != nullptr) {
      REMORA_PREVIEW_TRY(renderer->HoldPicture(size.x, size.y, nits));
      shot_.appearance.wipe = 1;
      REMORA_PREVIEW_TRY(preview::SaveStill(*renderer, shot_, 1, 0, out_).status());
    } else {
      preview::FloatImage image{size};
      for (size_t i = 0; i < nits.size(); i += 3) {
        image.texels.emplace_back(nits[i], nits[i + 1], nits[i + 2], 0);
      }
      REMORA_PREVIEW_TRY(preview::WriteExr(out_, image));
    }
    PrintLine(absl::StrFormat("%s: %dx%d, a reference of %d samples after %.1f s", out_, size.x,
                              size.y, progress.paths, SecondsSpent()));
    return absl::OkStatus();
  }

  absl::Status Meter(preview::Renderer& renderer) {
    REMORA_PREVIEW_TRY(renderer.Draw(shot_));
    preview::Appearance& look = shot_.appearance;
    if (!picture_.ev100) {
      look.ev100 = preview::MeterExposure(look.view, renderer.grid()).value_or(look.ev100);
    }
    if (!picture_.lux_max) {
      look.lux_decades = preview::MeterLuxDecades(renderer.grid()).value_or(look.lux_decades);
    }
    return absl::OkStatus();
  }

  // A measurement is of the pixel's centre, and a miss is pure red.
  [[nodiscard]] int Samples(ImageFormat format, const gpu::Gpu& gpu) const {
    if (samples_ > 0) return samples_;
    const ViewMode view = shot_.appearance.view;
    const bool in_lux = view == ViewMode::kIrradiance || view == ViewMode::kLux;
    if (view == ViewMode::kMisses || (in_lux && format == ImageFormat::kExr)) return 1;
    return preview::IsSoftware(gpu) ? kSoftwareSamples : kGpuSamples;
  }

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  SourceFlags source_;
  PictureFlags picture_;
  std::string out_;
  double timeout_s_ = 30;
  std::optional<dvec3> eye_m_;
  std::optional<dvec3> target_m_;
  std::optional<double> fov_deg_;
  int samples_ = 0;
  std::optional<int> frames_;
  double interval_s_ = 0.1;
  bool reference_ = false;
  preview::Shot shot_;
};

}  // namespace

std::unique_ptr<Command> MakeRenderCommand() { return std::make_unique<RenderCommand>(); }

}  // namespace remora::cli
