#include "client/preview/window/comparison.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

// How long the view must rest before its reference starts, and the least time between two of the
// reference's pictures. Longer shows them late, and shorter traces views that are only passed.
constexpr double kReferenceStepS = 0.3;
// How near the pointer must come to the divider. Further takes clicks from the scene, and nearer is
// hard to hit.
constexpr float kDividerReachEm = 0.7f;

bool SeeAlike(Camera a, const Camera& b) {
  a.name = b.name;
  return a == b;
}

}  // namespace

bool Comparison::Fits(const Shot& shot) const {
  return SeeAlike(shot.camera, shot_.camera) && shot.appearance.view == shot_.appearance.view;
}

absl::Status Comparison::Toggle(Compare asked, const Shot& drawn, Workspace& workspace) {
  Shot& shot = workspace.shot;
  if (asked == Compare::kBefore && workspace.compare == asked && !Fits(shot)) {
    shot.camera = shot_.camera;
    shot.appearance.view = shot_.appearance.view;
    return absl::OkStatus();
  }
  reference_.reset();
  progress_ = {};
  trouble_ = absl::OkStatus();
  divider_ = 0.5f;
  shot_ = drawn;
  workspace.compare = workspace.compare == asked ? Compare::kNothing : asked;
  if (workspace.compare == Compare::kReference) {
    shot.appearance.view = shot_.appearance.view = ViewMode::kLit;
  }
  return workspace.compare == Compare::kBefore ? renderer_.HoldPicture() : absl::OkStatus();
}

void Comparison::FollowView(double time_s, Workspace& workspace) {
  const Shot& shot = workspace.shot;
  if (!SeeAlike(shot.camera, shot_.camera) || shot.appearance.matte != shot_.appearance.matte ||
      size_ != renderer_.size()) {
    shot_.camera = shot.camera;
    shot_.appearance.matte = shot.appearance.matte;
    size_ = renderer_.size();
    reference_.reset();
    progress_ = {};
    next_step_s_ = time_s + kReferenceStepS;
  }
  if (reference_ || time_s < next_step_s_) return;
  Result<Reference> started = Reference::Start(client_, SceneCameraOf(shot.camera), size_.x,
                                               size_.y, shot.appearance.matte);
  workspace.Notify(ToAbsl(started.status()));
  if (started.ok()) {
    reference_ = *std::move(started);
  } else {
    workspace.compare = Compare::kNothing;
  }
}

absl::StatusOr<bool> Comparison::Refine(double time_s) {
  if (!reference_ || time_s < next_step_s_) return false;
  next_step_s_ = time_s + kReferenceStepS;
  absl::StatusOr<RemoraReferenceProgress> progress = ToAbsl(reference_->Read({}));
  trouble_ = progress.status();
  if (!progress.ok() || progress->serial == progress_.serial) return false;
  std::vector<float> rgb_nits(size_t{3} * size_.x * size_.y);
  progress = ToAbsl(reference_->Read(rgb_nits));
  if (!progress.ok()) return false;
  progress_ = *progress;
  REMORA_PREVIEW_TRY(renderer_.HoldPicture(size_.x, size_.y, rgb_nits));
  return true;
}

void Comparison::DragDivider(const ViewerState& now, Workspace& workspace) {
  const ImGuiIO& io = ImGui::GetIO();
  const bool pressed = ImGui::IsMouseClicked(ImGuiMouseButton_Left);
  hovered_ = workspace.shot.appearance.wipe && !workspace.pointer_taken && !io.WantCaptureMouse &&
             (pressed || !ImGui::IsAnyMouseDown()) &&
             std::abs(io.MousePos.x - divider_ * now.picture_size.x) < kDividerReachEm * Em();
  dragging_ = (dragging_ || (hovered_ && pressed)) && ImGui::IsMouseDown(ImGuiMouseButton_Left);
  if (dragging_) divider_ = std::clamp(io.MousePos.x / now.picture_size.x, 0.0f, 1.0f);
  workspace.pointer_taken |= hovered_ || dragging_;
}

absl::Status Comparison::Update(const Shot& drawn, double time_s, Workspace& workspace) {
  if (const auto asked = std::exchange(workspace.toggle_compare, {})) {
    REMORA_PREVIEW_TRY(Toggle(*asked, drawn, workspace));
  }
  if (workspace.compare == Compare::kReference) FollowView(time_s, workspace);
  const bool held = workspace.compare == Compare::kBefore || progress_.serial > 0;
  workspace.shot.appearance.wipe =
      held && Fits(workspace.shot) ? std::optional(divider_) : std::nullopt;
  return absl::OkStatus();
}

void Comparison::Draw(const ViewerState& now, const Workspace& workspace) const {
  if (workspace.compare == Compare::kNothing) return;
  ImDrawList& canvas = PictureCanvas();
  const bool before = workspace.compare == Compare::kBefore;
  const float bottom = now.picture_size.y - Em() / 2;
  std::string left = before ? "Before" : "Reference: ";
  if (!before) {
    const bool current =
        progress_.paths > 0 && progress_.revision >= now.scene->description->revision;
    left += !trouble_.ok() ? std::string(trouble_.message())
            : current      ? absl::StrCat(progress_.paths, " of ", REMORA_REFERENCE_PATHS, " paths")
                           : "tracing…";
  }
  if (!workspace.shot.appearance.wipe) {
    if (before) left = "Before is of another view. V goes back to it";
    if (!before && workspace.shot.appearance.view != ViewMode::kLit) {
      left = "The reference shows in the lit view";
    }
    return PaintLabel(canvas, left, {Em() / 2, bottom}, {0, 1});
  }

  const float x = std::round(divider_ * now.picture_size.x);
  const vec2 knob(x, bottom - 3 * Em());
  const ImU32 color = hovered_ || dragging_ ? kBusyColor : IM_COL32(235, 235, 235, 255);
  canvas.AddRectFilled({x - 1, 0}, {x + 1, now.picture_size.y}, color);
  canvas.AddCircleFilled(ToImGui(knob), 0.8f * Em(), kCardColor);
  for (const float side : {-1.0f, 1.0f}) {
    const auto at = [&](float across, float down) {
      return ToImGui(knob + vec2(across, down) * side * Em());
    };
    canvas.AddTriangleFilled(at(0.55f, 0), at(0.15f, 0.3f), at(0.15f, -0.3f), color);
  }
  PaintLabel(canvas, left, {x - Em() / 2, bottom}, {1, 1});
  PaintLabel(canvas, before ? "Now" : "Preview", {x + Em() / 2, bottom}, {0, 1});
}

}  // namespace remora::preview
