// Connects Dear ImGui to a window. Debian and Ubuntu ship ImGui's own back ends only as
// documentation, which slim images leave out.
#pragma once

#include <imgui.h>

#include <bitset>
#include <memory>

#include "client/preview/window/window.h"

namespace remora::preview {

// The keyboard during one frame, by GLFW's key codes.
struct Keys {
  std::bitset<512> down;
  std::bitset<512> pressed;  // Went down in this frame.
};

inline ImVec2 ToImGui(vec2 v) { return {v.x, v.y}; }
inline vec2 FromImGui(ImVec2 v) { return {v.x, v.y}; }

class Gui {
 public:
  // `window` must outlive it.
  static absl::StatusOr<std::unique_ptr<Gui>> Create(Window& window);
  Gui(const Gui&) = delete;
  Gui& operator=(const Gui&) = delete;
  ~Gui();

  // Takes as many of the window's events as one frame can tell apart, so that a slow frame loses
  // no click. The rest stay queued.
  void BeginFrame(float elapsed_s);
  [[nodiscard]] const Keys& keys() const { return keys_; }

  // Shows the panels over a picture, which fills `size` pixels from the top left.
  absl::Status EndFrame(const Image* picture, vec2 size);

 private:
  explicit Gui(Window& window);
  absl::Status CreateResources();
  void Feed(const InputEvent& event);
  absl::Status Upload(const ImDrawData& data);
  void Record(VkCommandBuffer commands, const ImDrawData& data, const Sets& sets) const;

  Window& window_;
  Keys keys_;

  Image font_;
  Owned<VkSampler> sampler_;
  SetLayout set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  gpu::Buffer vertices_;
  gpu::Buffer indices_;
};

}  // namespace remora::preview
