// A window on the desktop, the GPU that can draw into it, and the input that it receives.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/preview/graphics.h"

struct GLFWwindow;

namespace remora::preview {

struct InputEvent {
  enum class Kind : uint8_t { kMove, kButton, kWheel, kKey, kText };

  Kind kind = Kind::kMove;
  vec2 amount{0};  // The pointer's place in pixels, or the wheel's steps.
  int code = 0;    // GLFW's button or key, or a code point.
  bool down = false;
};

// A process has one at a time.
class Window {
 public:
  // FAILED_PRECONDITION where there is no display.
  static absl::StatusOr<std::unique_ptr<Window>> Open(const std::string& title, ivec2 size,
                                                      gpu::GpuOptions options);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  // Returns at the first event, or after the timeout.
  static void WaitForEvents(double timeout_s);
  // In order. The reader removes them.
  std::deque<InputEvent>& events() { return events_; }

  // Has `draw` record into pass(), shows the result and waits for the GPU.
  absl::Status Present(const std::function<void(VkCommandBuffer)>& draw);

  void Close();
  [[nodiscard]] bool closed() const;
  [[nodiscard]] ivec2 size() const;   // In pixels. Zero while minimised.
  [[nodiscard]] float scale() const;  // How much larger than usual the desktop draws text.
  [[nodiscard]] const gpu::Gpu& gpu() const { return *gpu_; }
  [[nodiscard]] const RenderPass& pass() const { return pass_; }

 private:
  struct Target {
    Owned<VkImageView> view;
    Owned<VkFramebuffer> framebuffer;
    Owned<VkSemaphore> drawn;
  };

  Window() = default;
  void Listen();
  absl::Status CreateSurface();
  absl::Status CreateSwapchain();
  [[nodiscard]] absl::StatusOr<Owned<VkSemaphore>> CreateSemaphore() const;

  GLFWwindow* window_ = nullptr;
  std::deque<InputEvent> events_;

  std::unique_ptr<gpu::Gpu> gpu_;
  std::unique_ptr<gpu::Frames> frames_;
  VkSurfaceKHR surface_ = VK_NULL_HANDLE;
  VkSurfaceFormatKHR format_{};
  RenderPass pass_;
  Owned<VkSemaphore> acquired_;
  Owned<VkSwapchainKHR> swapchain_;
  std::vector<Target> targets_;
  ivec2 swapchain_size_{0};  // Zero once it is out of date.
};

}  // namespace remora::preview
