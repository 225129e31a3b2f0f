#include "client/preview/window/viewer.h"

#include <GLFW/glfw3.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/conversions.h"
#include "client/preview/still.h"
#include "client/preview/window/comparison.h"
#include "client/preview/window/controls.h"
#include "client/preview/window/editor.h"
#include "client/preview/window/gizmos.h"
#include "client/preview/window/overlay.h"
#include "client/preview/window/scene_follower.h"
#include "client/preview/window/sidebar.h"

namespace remora::preview {
namespace {

// How often an idle window looks for updates from the server. Longer shows them late, and shorter
// keeps a core awake.
constexpr double kIdlePollS = 0.02;
// ImGui lays a change out over a few frames. More waste time, and fewer leave a panel half done.
constexpr int kGuiFramesAfterChange = 3;

// Frames that take longer get less anti-aliasing, and a pause that leaves the machine to others.
// Larger lets input pile up on a slow GPU, and smaller slows a fast one down.
constexpr double kSlowFrameS = 0.05;
// That pause lasts as long as the frame did, up to this. Longer shows new light late, and shorter
// starves a server on the same machine.
constexpr double kMaxPauseS = 1;
// Picture pixels for a window pixel, at the start and without a GPU. More is slow, and less blurs.
constexpr float kSoftwarePictureScale = 0.5f;

// The frames that anti-alias a still picture. More keep the GPU busy, and fewer leave edges jagged.
constexpr int kRefineFrames = 32;
constexpr int kSlowRefineFrames = 8;
// A changing picture averages one frame for every four of those, and one more for every two frames
// that it stays still. A longer history leaves trails, and a shorter one shimmers.
constexpr int kRefineFramesPerHistoryFrame = 4;
constexpr int kStillFramesPerHistoryFrame = 2;

// The time constant of automatic exposure. Longer lags behind the camera, and shorter flickers.
constexpr double kAdaptationS = 0.25;
// Exposure starts to adapt when it is this far off, and stops when it is this near. Larger values
// leave it visibly wrong. With smaller ones, the jitter of the readings never lets it rest.
constexpr float kStartAdaptingStops = 0.2f;
constexpr float kStopAdaptingStops = 0.05f;

// The prop's path: its speed, and its reach along each axis in its own radii. Larger values take it
// out of the picture, and smaller ones never show its light change.
constexpr double kPropRadPerS = 0.7;
const dvec3 kPropSwingRadii(4, 0.7, 2);
// It moves by this much time in one frame at most. More makes it jump after a stall, and less slows
// it where frames are slow.
constexpr double kMaxPropStepS = 0.5;

double Seconds() {
  static const auto kStart = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - kStart).count();
}

std::filesystem::path ScreenshotPath(const std::filesystem::path& folder, ImageFormat format) {
  const std::string stem =
      absl::FormatTime("remora-%Y%m%d-%H%M%S", absl::Now(), absl::LocalTimeZone());
  const char* extension = format == ImageFormat::kPng ? ".png" : ".exr";
  std::filesystem::path path = folder / (stem + extension);
  std::error_code error;
  for (int number = 2; std::filesystem::exists(path, error); ++number) {
    path = folder / absl::StrCat(stem, "-", number, extension);
  }
  return path;
}

class Viewer {
 public:
  Viewer(Client& client, const ViewerOptions& options)
      : client_(client),
        options_(options),
        follower_(client),
        sidebar_(options.edits_path, options.lights_path) {
    if (options.editable) editor_ = std::make_unique<Editor>(client);
    workspace_.shot.appearance = options.appearance;
    workspace_.auto_exposure = options.auto_exposure;
    workspace_.auto_lux_scale = options.auto_lux_scale;
  }

  absl::Status Run() {
    REMORA_GET(window_, Window::Open(absl::StrCat("Remora: ", options_.source), options_.size,
                                     Renderer::GpuNeeds()));
    REMORA_GET(gui_, Gui::Create(*window_));
    REMORA_GET(renderer_, Renderer::Create(window_->gpu(), client_));
    comparison_.emplace(client_, *renderer_);
    if (IsSoftware(window_->gpu())) workspace_.picture_scale = kSoftwarePictureScale;
    now_.source = options_.source;
    now_.editor = editor_.get();
    now_.renderer = renderer_.get();
    absl::Status status;
    while (status.ok() && !window_->closed()) {
      const bool shown = window_->size().x > 0 && window_->size().y > 0;
      Window::WaitForEvents(shown && (gui_frames_ > 0 || PictureIsDue()) ? 0 : kIdlePollS);
      if (window_->size().x > 0 && window_->size().y > 0) status = Step();
    }
    LeaveSolo();
    return status;
  }

 private:
  absl::Status Step() {
    REMORA_PREVIEW_TRY(FollowWorld());
    if (plots_.Record(now_, Seconds(), frame_s_ * 1000)) gui_frames_ = std::max(gui_frames_, 1);
    if (!window_->events().empty()) gui_frames_ = kGuiFramesAfterChange;
    if (gui_frames_ == 0 && !PictureIsDue()) return absl::OkStatus();
    gui_frames_ = std::max(gui_frames_ - 1, 0);

    const double elapsed_s = Seconds() - std::exchange(last_step_s_, Seconds());
    gui_->BeginFrame(static_cast<float>(elapsed_s));
    REMORA_PREVIEW_TRY(Interact(elapsed_s));
    // Input that is waiting goes first where frames are slow, or it would pile up.
    if (PictureIsDue() && (frame_s_ < kSlowFrameS || window_->events().empty())) {
      REMORA_PREVIEW_TRY(DrawPicture());
    }
    if (const auto format = std::exchange(workspace_.screenshot, {}); format && drawn_) {
      REMORA_PREVIEW_TRY(SaveScreenshot(*format));
    }
    if (drawn_) {
      comparison_->Draw(now_, workspace_);
      gizmos_.Draw(now_, workspace_, drawn_->camera);
    }
    DrawOverlay(now_, workspace_, drawn_);
    return gui_->EndFrame(drawn_ ? &renderer_->display() : nullptr, now_.picture_size);
  }

  // Takes in what has come from the server.
  absl::Status FollowWorld() {
    const uint64_t epoch = std::exchange(now_.stream, client_.state()).epoch;
    now_.stream_error = ToAbsl(client_.status());
    if (editor_ && epoch != now_.stream.epoch) editor_->Forget();
    const SceneFollower::Latest latest = follower_.latest();
    now_.progress = follower_.progress();
    now_.scene_error = latest.error;
    // Before there is a picture, an error that won't pass is better told on the command line.
    for (const absl::Status& error : {now_.stream_error, latest.error}) {
      if (!latest.scene && !error.ok() && !absl::IsUnavailable(error)) return error;
    }
    if (latest.scene != renderer_->scene()) REMORA_PREVIEW_TRY(ChangeScene(latest.scene));

    bool new_light = false;
    REMORA_GET(new_light, renderer_->TakeLight());
    stale_ = stale_ || new_light;
    bool new_reference = false;
    REMORA_GET(new_reference, comparison_->Refine(Seconds()));
    if (new_reference) still_frames_ = std::min(still_frames_, FramesToRefine() - 1);
    if (!editor_) return absl::OkStatus();
    const Editor::State edits = editor_->state();
    now_.edits_arrived =
        !now_.can_edit() || (!edits.busy && now_.scene->description->revision >= edits.revision);
    for (const Editor::Outcome& outcome : editor_->TakeOutcomes()) {
      workspace_.Notify(outcome.status);
      if (outcome.new_light != 0) workspace_.light = outcome.new_light;
      if (outcome.new_node != 0) workspace_.node = outcome.new_node;
      gui_frames_ = kGuiFramesAfterChange;
    }
    return absl::OkStatus();
  }

  absl::Status ChangeScene(const std::shared_ptr<const RenderScene>& scene) {
    if (now_.scene == nullptr) {
      REMORA_GET(workspace_.shot.camera, FindCamera(scene->cameras, options_.camera));
    } else if (std::string_view(now_.scene->description->fingerprint) !=
               scene->description->fingerprint) {
      if (editor_) editor_->Forget();
      workspace_.light = workspace_.node = workspace_.material = 0;
      workspace_.Notify(absl::OkStatus(), "A new version of the scene has arrived");
    }
    now_.scene = scene.get();
    stale_ = true;
    paused_until_s_ = 0;
    gui_frames_ = kGuiFramesAfterChange;
    return renderer_->SetScene(scene);
  }

  absl::Status Interact(double elapsed_s) {
    const float sidebar =
        workspace_.show_sidebar ? std::round(kSidebarWidth * window_->scale()) : 0;
    now_.picture_size = max(vec2(window_->size()) - vec2(sidebar, 0), 1.0f);
    workspace_.notice_age_s += elapsed_s;
    if (ImGui::IsMouseClicked(ImGuiMouseButton_Left)) ++workspace_.gesture;
    if (ImGui::GetIO().KeyCtrl && gui_->keys().pressed[GLFW_KEY_Q]) window_->Close();
    sidebar_.Draw(gui_->keys(), now_, plots_, workspace_);
    if (now_.scene == nullptr) return absl::OkStatus();

    workspace_.pointer_taken = false;
    if (drawn_) REMORA_PREVIEW_TRY(gizmos_.Update(now_, workspace_));
    if (drawn_) comparison_->DragDivider(now_, workspace_);
    REMORA_PREVIEW_TRY(controls_.Update(gui_->keys(), now_, workspace_));
    if (drawn_) REMORA_PREVIEW_TRY(comparison_->Update(*drawn_, Seconds(), workspace_));
    if (now_.edits_arrived) ToggleMuting();
    if (controls_.velocity_m_s() != vec3(0)) gui_frames_ = kGuiFramesAfterChange;
    MoveProp(elapsed_s);
    workspace_.Notify(ToAbsl(client_.SetView(
        ViewOf(workspace_.shot.camera, options_.resolution_scale, controls_.velocity_m_s()))));
    return absl::OkStatus();
  }

  void ToggleMuting() {
    const std::optional<Muting> asked = std::exchange(workspace_.toggle_muting, {});
    if (!asked || !now_.can_edit()) return;
    const RemoraScene& description = *now_.scene->description;
    const RemoraSceneLight* light = FindById(LightsOf(description), workspace_.light);
    if (asked == Muting::kSolo) {
      const std::shared_ptr<const Solo> solo = editor_->state().solo;
      SetSolo(solo && solo->light == workspace_.light ? nullptr : light, description, *editor_);
    } else if (light != nullptr) {
      ToggleMute(*light, *editor_);
    }
  }

  // Only this window knows what was muted before.
  void LeaveSolo() {
    if (!now_.can_edit()) return;
    editor_->Flush();
    SetSolo(nullptr, *now_.scene->description, *editor_);
  }

  // A figure of eight that bobs.
  void MoveProp(double elapsed_s) {
    workspace_.shot.prop = workspace_.prop_home;
    if (!workspace_.shot.prop) return;
    if (workspace_.prop_moves) {
      prop_phase_ += kPropRadPerS * std::min(elapsed_s, kMaxPropStepS);
      gui_frames_ = kGuiFramesAfterChange;
    }
    const dvec3 swing = sin(prop_phase_ * dvec3(1, 3, 2)) * kPropSwingRadii;
    workspace_.shot.prop->center_m += swing * workspace_.shot.prop->radius_m;
  }

  [[nodiscard]] ivec2 WantedSize() const {
    return clamp(ivec2(now_.picture_size * workspace_.picture_scale), 1, kMaxPictureSide);
  }

  [[nodiscard]] int FramesToRefine() const {
    return frame_s_ < kSlowFrameS ? kRefineFrames : kSlowRefineFrames;
  }

  // What the artist changes is drawn at once. New light and anti-aliasing wait out the pause.
  [[nodiscard]] bool PictureIsDue() const {
    if (now_.scene == nullptr) return false;
    if (drawn_ != workspace_.shot || renderer_->size() != WantedSize()) return true;
    return (stale_ || still_frames_ < FramesToRefine()) && Seconds() >= paused_until_s_;
  }

  absl::Status DrawPicture() {
    const double start_s = Seconds();
    Shot& shot = workspace_.shot;
    const bool afresh = !drawn_ || renderer_->size() != WantedSize() ||
                        drawn_->appearance.view != shot.appearance.view ||
                        drawn_->appearance.indirect != shot.appearance.indirect;
    REMORA_PREVIEW_TRY(renderer_->Resize(WantedSize()));
    if (afresh) {
      // A first look, to meter by.
      REMORA_PREVIEW_TRY(renderer_->Draw(shot));
      sample_ = 1;
    }
    Adapt(afresh ? 1 : 1 - std::exp(-(start_s - last_picture_s_) / kAdaptationS));

    if (drawn_) drawn_->appearance.wipe = shot.appearance.wipe;  // It changes no light.
    const bool changed = std::exchange(stale_, false) || drawn_ != shot;
    still_frames_ = changed || afresh ? 0 : still_frames_ + 1;
    const int history = FramesToRefine() / kRefineFramesPerHistoryFrame +
                        still_frames_ / kStillFramesPerHistoryFrame;
    const float weight = 1 / static_cast<float>(std::min<uint32_t>(sample_, history));
    REMORA_PREVIEW_TRY(renderer_->Draw(shot, {sample_++, weight, changed}));
    drawn_ = shot;
    if (editor_ && now_.stream.connected) REMORA_PREVIEW_TRY(renderer_->RequestMisses());

    const float middle_m = renderer_->grid()[kGridReadings / 2 + kGridWidth / 2].distance_m;
    if (middle_m > 0) now_.focus_m = middle_m;
    last_picture_s_ = start_s;
    frame_s_ = Seconds() - start_s;
    paused_until_s_ = Seconds() + (frame_s_ < kSlowFrameS ? 0 : std::min(frame_s_, kMaxPauseS));
    return absl::OkStatus();
  }

  // Moves the automatic settings a share of the way to what the last frame's readings ask for.
  void Adapt(double share) {
    Appearance& appearance = workspace_.shot.appearance;
    if (const auto ev100 = MeterExposure(appearance.view, renderer_->grid());
        ev100 && workspace_.auto_exposure) {
      const float gap = *ev100 - workspace_.brighten_stops - appearance.ev100;
      adapting_ =
          std::abs(gap) > (adapting_ || share == 1 ? kStopAdaptingStops : kStartAdaptingStops);
      if (adapting_) appearance.ev100 += gap * static_cast<float>(share);
    }
    if (const auto decades = MeterLuxDecades(renderer_->grid());
        decades && workspace_.auto_lux_scale && appearance.view == ViewMode::kLux &&
        (share == 1 || stale_ || drawn_ != workspace_.shot)) {
      appearance.lux_decades = *decades;
    }
  }

  // At full resolution, whatever the window's picture has.
  absl::Status SaveScreenshot(ImageFormat format) {
    const std::filesystem::path path = ScreenshotPath(options_.screenshot_folder, format);
    REMORA_PREVIEW_TRY(renderer_->Resize(min(ivec2(now_.picture_size), kMaxPictureSide)));
    const absl::StatusOr<double> saved =
        SaveStill(*renderer_, workspace_.shot, FramesToRefine(), now_.cell_size_m(), path);
    workspace_.Notify(saved.status());
    if (saved.ok()) workspace_.NotifySaved(path);
    drawn_.reset();
    return DrawPicture();
  }

  Client& client_;
  const ViewerOptions& options_;
  SceneFollower follower_;
  std::unique_ptr<Editor> editor_;
  std::unique_ptr<Window> window_;
  std::unique_ptr<Gui> gui_;
  std::unique_ptr<Renderer> renderer_;

  Workspace workspace_;
  ViewerState now_;
  Sidebar sidebar_;
  Controls controls_;
  Gizmos gizmos_;
  std::optional<Comparison> comparison_;
  Plots plots_;
  double prop_phase_ = 0;
  int gui_frames_ = kGuiFramesAfterChange;  // Still to draw, even if the picture stays.
  double last_step_s_ = 0;

  std::optional<Shot> drawn_;
  bool stale_ = false;    // The scene or the light has changed since.
  uint32_t sample_ = 1;   // Frames since the picture started afresh, the next included.
  int still_frames_ = 0;  // Frames since anything changed.
  bool adapting_ = false;
  double last_picture_s_ = 0;
  double frame_s_ = 0;
  double paused_until_s_ = 0;
};

}  // namespace

absl::Status RunViewer(Client& client, const ViewerOptions& options) {
  return Viewer(client, options).Run();
}

}  // namespace remora::preview
