#include "client/preview/window/gizmos.h"

#include <algorithm>

#include <glm/gtc/type_ptr.hpp>

#include "absl/strings/str_cat.h"
#include "client/conversions.h"
#include "client/preview/window/editor.h"
#include "client/preview/window/gizmo_painter.h"
#include "client/preview/window/scene_panels.h"
#include "client/preview/window/widgets.h"

namespace remora::preview {
namespace {

// The length of an arrow. Larger hides the scene, and smaller is fiddly.
constexpr float kGizmoEm = 5;
// How near the pointer must come to a handle. Further takes clicks from the scene, and nearer is
// hard to hit.
constexpr float kReachEm = 0.6f;
// The aiming dot's distance, in arrows. Nearer it lies among them, and further out of the picture.
constexpr double kBeamArrows = 1.7;
// The suns' ball lies this many of its radii from the picture's top and right. With fewer, a drag
// has no room to pass its rim; with more, it hides the scene.
constexpr float kSunBallInset = 1.4f;
// The most lights that are marked, beside the selected one. More bury the picture.
constexpr size_t kMaxMarks = 256;
// A node turns about its origin if that lies within its box, grown by this factor, as a hinge does.
// Otherwise it turns about the box's middle. Larger puts the gizmo far from the mesh, and smaller
// misses hinges.
constexpr double kOriginReach = 1.25;

double SizeAt(const Viewport& view, dvec3 point_m) {
  return kGizmoEm * Em() * view.PixelAt(point_m);
}

// A sun has no place, so its gizmo is a ball that stays in a corner of the picture.
Placement PlacementOf(const RemoraLightValues& light, const Viewport& view) {
  const float inset = kSunBallInset * kGizmoEm * Em();
  return {IsSun(light) ? view.eye_m() + view.RayAt({view.size().x - inset, inset})
                       : ToGlm(light.position_m),
          RotationOf(BasisOf(light))};
}

dvec3 MarkOf(const RemoraLightValues& light, const Placement& place, const Viewport& view) {
  return place.position_m - place.direction() * (IsSun(light) ? SizeAt(view, place.position_m) : 0);
}

struct Mark {
  const RemoraSceneLight* light;
  Placement place;
  vec2 pixel;
};

// Of the lights in the picture that are not selected.
std::vector<Mark> Marks(const ViewerState& now, const Workspace& workspace, const Viewport& view) {
  std::vector<Mark> marks;
  for (const RemoraSceneLight& light : LightsOf(*now.scene->description)) {
    if (!workspace.Shows(Tab::kLights) || marks.size() == kMaxMarks) break;
    const Placement place = PlacementOf(light.values, view);
    const std::optional<vec2> pixel = view.Project(MarkOf(light.values, place, view));
    if (pixel && light.id != workspace.light) marks.push_back({&light, place, *pixel});
  }
  return marks;
}

dmat4 ToWorld(const RemoraSceneNode* node) {
  return node != nullptr ? dmat4(glm::make_mat4x3(node->to_world)) : dmat4(1);
}

// The corners of the box around a node's own mesh, in its space.
std::optional<std::array<dvec3, 2>> BoxOf(const RemoraSceneNode& node, const RenderScene& scene) {
  std::optional<std::array<dvec3, 2>> box;
  if (node.placements != REMORA_NO_INDEX) return box;
  for (const Instance& instance : scene.instances) {
    if (instance.node != node.id) continue;
    const dvec3 low = instance.geometry->low;
    const dvec3 high = instance.geometry->high;
    box = box ? std::array{min((*box)[0], low), max((*box)[1], high)} : std::array{low, high};
  }
  return box;
}

dvec3 PivotOf(const RemoraSceneNode& node, const RenderScene& scene) {
  const auto box = BoxOf(node, scene);
  if (!box) return dvec3(0);
  const dvec3 middle = ((*box)[0] + (*box)[1]) / 2.0;
  return length(middle) > kOriginReach * distance(middle, (*box)[1]) ? middle : dvec3(0);
}

bool Moves(Grip grip) { return grip == Grip::kFree || grip == Grip::kAxis || grip == Grip::kPlane; }

RemoraEdit EditOf(const RemoraSceneLight& light, const Placement& place, Grip grip) {
  RemoraEdit edit{.kind = kRemoraSetLight,
                  .id = light.id,
                  .fields = Moves(grip) ? kRemoraFieldPosition : kRemoraFieldDirection,
                  .light = {.position_m = ToPublic(place.position_m),
                            .direction = ToPublic(place.direction()),
                            .up = ToPublic(vec3(place.rotation * dvec3(0, 1, 0)))}};
  if (grip == Grip::kRing && light.values.kind == kRemoraRectangleLight) {
    edit.fields |= kRemoraFieldUp;
  }
  return edit;
}

}  // namespace

std::optional<Gizmos::Gizmo> Gizmos::Select(const ViewerState& now, const Workspace& workspace,
                                            const Viewport& view) const {
  const RemoraScene& description = *now.scene->description;
  Gizmo gizmo;
  if (workspace.Shows(Tab::kLights)) gizmo.light = FindById(LightsOf(description), workspace.light);
  if (workspace.Shows(Tab::kNodes)) gizmo.node = FindById(NodesOf(description), workspace.node);
  if (gizmo.light != nullptr) {
    gizmo.place = PlacementOf(gizmo.light->values, view);
  } else if (gizmo.node != nullptr) {
    gizmo.parent = ToWorld(FindById(NodesOf(description), gizmo.node->parent));
    gizmo.pivot = PivotOf(*gizmo.node, *now.scene);
    gizmo.place = PlacementOf(gizmo.node->values, gizmo.parent, gizmo.pivot);
  } else {
    return std::nullopt;
  }
  if (held_) gizmo.place = *held_;
  gizmo.size_m = SizeAt(view, gizmo.place.position_m);
  gizmo.beam_m = kBeamArrows * gizmo.size_m;
  if (gizmo.light != nullptr && gizmo.light->id == aimed_light_ &&
      view.Project(gizmo.place.position_m + gizmo.place.direction() * aimed_m_)) {
    gizmo.beam_m = aimed_m_;
  }
  if (now.can_edit() && gizmo.size_m > 0) AddHandles(workspace.tool, view, gizmo);
  return gizmo;
}

void Gizmos::AddHandles(Tool tool, const Viewport& view, Gizmo& gizmo) const {
  const Placement& place = gizmo.place;
  const RemoraLightValues* light = gizmo.light != nullptr ? &gizmo.light->values : nullptr;
  const bool is_sun = light != nullptr && IsSun(*light);
  const bool is_point = light != nullptr && light->kind == kRemoraPointLight;
  if (tool == Tool::kTurn && !is_point) {
    AddTurnHandles(place.position_m, gizmo.size_m, gizmo.handles);
  } else if (!is_sun) {
    AddMoveHandles(view, place.position_m, gizmo.size_m, gizmo.handles);
  }
  if (is_sun) {
    gizmo.handles.push_back({Grip::kSun, 0, {MarkOf(*light, place, view)}});
  } else if (light != nullptr && !is_point) {
    gizmo.handles.push_back({Grip::kAim, 0, {place.position_m + place.direction() * gizmo.beam_m}});
  }
}

absl::Status Gizmos::Update(const ViewerState& now, Workspace& workspace) {
  const Viewport view(workspace.shot.camera, now.picture_size);
  if (!drag_ && now.edits_arrived) held_.reset();
  hovered_.reset();
  hovered_light_ = 0;
  if (!drag_) {
    Hover(now, view, workspace);
    return absl::OkStatus();
  }
  workspace.pointer_taken = true;
  const std::optional<Gizmo> gizmo = Select(now, workspace, view);
  if (gizmo && now.can_edit() && ImGui::IsMouseDown(ImGuiMouseButton_Left)) {
    return Follow(*gizmo, now, view, workspace);
  }
  drag_.reset();
  return absl::OkStatus();
}

void Gizmos::Hover(const ViewerState& now, const Viewport& view, Workspace& workspace) {
  const bool pressed = ImGui::IsMouseClicked(ImGuiMouseButton_Left);
  if (ImGui::GetIO().WantCaptureMouse || (ImGui::IsAnyMouseDown() && !pressed)) {
    if (pressed) held_.reset();  // A panel may select something else.
    return;
  }
  const vec2 pointer = FromImGui(ImGui::GetIO().MousePos);
  const float reach = kReachEm * Em();
  std::optional<Gizmo> gizmo = Select(now, workspace, view);
  const Handle* handle = gizmo ? HandleAt(gizmo->handles, view, pointer, reach) : nullptr;
  if (handle == nullptr) {
    for (const Mark& mark : Marks(now, workspace, view)) {
      if (distance(mark.pixel, pointer) < reach) hovered_light_ = mark.light->id;
    }
    if (pressed) held_.reset();
  }
  if (hovered_light_ != 0 && pressed) {
    // The press that selects a light can go on to drag it.
    workspace.light = hovered_light_;
    gizmo = Select(now, workspace, view);
    handle = HandleAt(gizmo->handles, view, pointer, reach);
  }
  workspace.pointer_taken = handle != nullptr || hovered_light_ != 0;
  if (handle == nullptr) return;
  hovered_ = *handle;
  if (pressed) drag_.emplace(*handle, gizmo->place, gizmo->size_m, view, pointer);
}

absl::Status Gizmos::Follow(const Gizmo& gizmo, const ViewerState& now, const Viewport& view,
                            const Workspace& workspace) {
  const ImGuiIO& io = ImGui::GetIO();
  if (!ImGui::IsMouseDragging(ImGuiMouseButton_Left, kDragThresholdPixels) ||
      FromImGui(io.MouseDelta) == vec2(0)) {
    return absl::OkStatus();
  }
  const Grip grip = drag_->grip();
  std::optional<Placement> place = drag_->To(view, FromImGui(io.MousePos), io.KeyCtrl);
  if (grip == Grip::kAim) {
    SurfacePoint target;
    REMORA_GET(target, now.SurfaceAt(FromImGui(io.MousePos)));
    const dvec3 way_m = target.position_m - gizmo.place.position_m;
    if (target.object != kSkyObject && way_m != dvec3(0)) {
      place = gizmo.place.Facing(way_m);
      aimed_light_ = gizmo.light->id;
      aimed_m_ = length(way_m);
    }
  }
  if (!place || *place == gizmo.place) return absl::OkStatus();
  held_ = place;

  const char* verb = Moves(grip) ? "Move " : grip == Grip::kRing ? "Turn " : "Aim ";
  if (gizmo.light != nullptr) {
    now.editor->Submit(EditOf(*gizmo.light, *place, grip), verb + NameOf(*gizmo.light),
                       workspace.gesture);
  } else if (const auto values = PlacedAt(*place, gizmo.node->values, gizmo.parent, gizmo.pivot)) {
    RemoraEdit edit{.kind = kRemoraSetNode, .id = gizmo.node->id, .node = *values};
    if (Moves(grip) || gizmo.pivot != dvec3(0)) edit.fields |= kRemoraFieldTranslation;
    if (!Moves(grip)) edit.fields |= kRemoraFieldRotation;
    now.editor->Submit(edit, verb + NameOf(*gizmo.node), workspace.gesture);
  }
  return absl::OkStatus();
}

void Gizmos::Draw(const ViewerState& now, const Workspace& workspace, const Camera& camera) const {
  const Viewport view(camera, now.picture_size);
  const GizmoPainter painter(view);
  for (const Mark& mark : Marks(now, workspace, view)) {
    painter.Hint(mark.light->values, mark.place, SizeAt(view, mark.place.position_m));
    painter.Mark(*mark.light, mark.pixel, mark.light->id == hovered_light_);
  }
  const std::optional<Gizmo> gizmo = Select(now, workspace, view);
  if (!gizmo) return;
  if (gizmo->light != nullptr) {
    painter.Shape(gizmo->light->values, gizmo->place, gizmo->size_m, gizmo->beam_m);
  } else if (const auto box = BoxOf(*gizmo->node, *now.scene)) {
    painter.Box(*box, ToWorld(gizmo->node));
  }
  for (const Handle& handle : gizmo->handles) {
    const bool hovered = hovered_ && hovered_->grip == handle.grip && hovered_->axis == handle.axis;
    painter.Draw(handle, hovered || (drag_ && drag_->Holds(handle)));
  }
  if (gizmo->light == nullptr) return;
  if (const auto pixel = view.Project(MarkOf(gizmo->light->values, gizmo->place, view))) {
    painter.Mark(*gizmo->light, *pixel, true);
  }
}

}  // namespace remora::preview
