#include "client/preview/window/window.h"

#include <GLFW/glfw3.h>

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace remora::preview {
namespace {

absl::Status WindowError(const char* what) {
  const char* reason = nullptr;
  glfwGetError(&reason);
  return absl::FailedPreconditionError(absl::StrCat(what, " (",
                                                    reason != nullptr ? reason : "no reason given",
                                                    "); `remora render` needs no display"));
}

void Queue(GLFWwindow* window, const InputEvent& event) {
  static_cast<Window*>(glfwGetWindowUserPointer(window))->events().push_back(event);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Window>> Window::Open(const std::string& title, ivec2 size,
                                                     gpu::GpuOptions options) {
  if (glfwInit() == GLFW_FALSE) return WindowError("can't reach a display");
  std::unique_ptr<Window> window(new Window);
  uint32_t count = 0;
  const char** extensions = glfwGetRequiredInstanceExtensions(&count);
  if (extensions == nullptr) return WindowError("no Vulkan driver can draw on this display");
  options.instance_extensions.assign(extensions, extensions + count);
  options.device_extensions = {VK_KHR_SWAPCHAIN_EXTENSION_NAME};
  options.can_present = [](VkInstance instance, VkPhysicalDevice device, uint32_t family) {
    return glfwGetPhysicalDevicePresentationSupport(instance, device, family) == GLFW_TRUE;
  };
  REMORA_GET(window->gpu_, gpu::Gpu::Create(options));

  glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
  glfwWindowHint(GLFW_SCALE_TO_MONITOR, GLFW_TRUE);
  window->window_ = glfwCreateWindow(size.x, size.y, title.c_str(), nullptr, nullptr);
  if (window->window_ == nullptr) return WindowError("can't open a window");
  window->Listen();
  REMORA_PREVIEW_TRY(window->CreateSurface());
  return window;
}

Window::~Window() {
  if (gpu_) {
    vkDeviceWaitIdle(gpu_->handle());
    targets_.clear();
    swapchain_ = {};
    acquired_ = {};
    pass_ = {};
    frames_.reset();
    vkDestroySurfaceKHR(gpu_->instance(), surface_, nullptr);
  }
  // Drivers hook the closing of the display, so they must still be loaded then.
  glfwTerminate();
}

void Window::Listen() {
  using Kind = InputEvent::Kind;
  glfwSetWindowUserPointer(window_, this);
  glfwSetCursorPosCallback(window_, [](GLFWwindow* window, double x, double y) {
    ivec2 points;
    ivec2 pixels;
    glfwGetWindowSize(window, &points.x, &points.y);
    glfwGetFramebufferSize(window, &pixels.x, &pixels.y);
    Queue(window, {Kind::kMove, vec2(x, y) * vec2(pixels) / vec2(max(points, 1))});
  });
  glfwSetMouseButtonCallback(window_, [](GLFWwindow* window, int button, int action, int) {
    Queue(window, {.kind = Kind::kButton, .code = button, .down = action == GLFW_PRESS});
  });
  glfwSetScrollCallback(window_, [](GLFWwindow* window, double x, double y) {
    Queue(window, {Kind::kWheel, vec2(x, y)});
  });
  glfwSetKeyCallback(window_, [](GLFWwindow* window, int key, int, int action, int) {
    if (key == GLFW_KEY_UNKNOWN || action == GLFW_REPEAT) return;
    Queue(window, {.kind = Kind::kKey, .code = key, .down = action == GLFW_PRESS});
  });
  glfwSetCharCallback(window_, [](GLFWwindow* window, unsigned letter) {
    Queue(window, {.kind = Kind::kText, .code = static_cast<int>(letter)});
  });
}

void Window::WaitForEvents(double timeout_s) {
  if (timeout_s > 0) {
    glfwWaitEventsTimeout(timeout_s);
  } else {
    glfwPollEvents();
  }
}

void Window::Close() { glfwSetWindowShouldClose(window_, GLFW_TRUE); }

bool Window::closed() const { return glfwWindowShouldClose(window_) == GLFW_TRUE; }

ivec2 Window::size() const {
  ivec2 size(0);
  if (glfwGetWindowAttrib(window_, GLFW_ICONIFIED) == GLFW_FALSE) {
    glfwGetFramebufferSize(window_, &size.x, &size.y);
  }
  return size;
}

float Window::scale() const {
  float scale = 1;
  glfwGetWindowContentScale(window_, &scale, nullptr);
  return std::max(scale, 1.0f);
}

absl::StatusOr<Owned<VkSemaphore>> Window::CreateSemaphore() const {
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
  auto semaphore = gpu_->device().Own(vkDestroySemaphore);
  REMORA_VK(vkCreateSemaphore(gpu_->handle(), &info, nullptr, semaphore.out()));
  return semaphore;
}

absl::Status Window::CreateSurface() {
  REMORA_VK(glfwCreateWindowSurface(gpu_->instance(), window_, nullptr, &surface_));
  VkPhysicalDevice device = gpu_->physical_device();
  uint32_t count = 0;
  REMORA_VK(vkGetPhysicalDeviceSurfaceFormatsKHR(device, surface_, &count, nullptr));
  std::vector<VkSurfaceFormatKHR> formats(count);
  REMORA_VK(vkGetPhysicalDeviceSurfaceFormatsKHR(device, surface_, &count, formats.data()));
  // The picture and the panels are sRGB-encoded already.
  const auto plain = std::ranges::find_if(formats, [](const VkSurfaceFormatKHR& one) {
    return one.format == VK_FORMAT_B8G8R8A8_UNORM || one.format == VK_FORMAT_R8G8B8A8_UNORM;
  });
  if (plain == formats.end()) return absl::FailedPreconditionError("the display is not 8-bit RGB");
  format_ = *plain;
  REMORA_GET(pass_,
             RenderPass::Create(*gpu_, {{format_.format, true, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR}}));
  REMORA_GET(frames_, gpu::Frames::Create(*gpu_, 1));
  REMORA_GET(acquired_, CreateSemaphore());
  return absl::OkStatus();
}

absl::Status Window::CreateSwapchain() {
  REMORA_VK(vkDeviceWaitIdle(gpu_->handle()));
  targets_.clear();
  swapchain_ = {};
  VkSurfaceCapabilitiesKHR can;
  REMORA_VK(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu_->physical_device(), surface_, &can));
  const uvec2 extent = clamp(uvec2(size()), {can.minImageExtent.width, can.minImageExtent.height},
                             {can.maxImageExtent.width, can.maxImageExtent.height});
  const VkSwapchainCreateInfoKHR info{.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                      .surface = surface_,
                                      .minImageCount = can.minImageCount,
                                      .imageFormat = format_.format,
                                      .imageColorSpace = format_.colorSpace,
                                      .imageExtent = {extent.x, extent.y},
                                      .imageArrayLayers = 1,
                                      .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                      .preTransform = can.currentTransform,
                                      .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                      .presentMode = VK_PRESENT_MODE_FIFO_KHR,
                                      .clipped = VK_TRUE};
  swapchain_ = gpu_->device().Own(vkDestroySwapchainKHR);
  REMORA_VK(vkCreateSwapchainKHR(gpu_->handle(), &info, nullptr, swapchain_.out()));
  swapchain_size_ = extent;

  uint32_t count = 0;
  REMORA_VK(vkGetSwapchainImagesKHR(gpu_->handle(), swapchain_.get(), &count, nullptr));
  std::vector<VkImage> images(count);
  REMORA_VK(vkGetSwapchainImagesKHR(gpu_->handle(), swapchain_.get(), &count, images.data()));
  for (VkImage image : images) {
    Target& target = targets_.emplace_back();
    REMORA_GET(target.view, CreateView(*gpu_, image, format_.format));
    REMORA_GET(target.framebuffer, pass_.CreateFramebuffer(*gpu_, extent, {target.view.get()}));
    REMORA_GET(target.drawn, CreateSemaphore());
  }
  return absl::OkStatus();
}

absl::Status Window::Present(const std::function<void(VkCommandBuffer)>& draw) {
  if (size() != swapchain_size_) REMORA_PREVIEW_TRY(CreateSwapchain());
  const auto check = [this](VkResult result, std::string_view what) {
    if (result != VK_ERROR_OUT_OF_DATE_KHR) return gpu::Check(result, what);
    swapchain_size_ = ivec2(0);
    return absl::OkStatus();
  };
  uint32_t index = 0;
  const VkResult acquired = vkAcquireNextImageKHR(gpu_->handle(), swapchain_.get(), UINT64_MAX,
                                                  acquired_.get(), VK_NULL_HANDLE, &index);
  if (acquired < VK_SUCCESS) return check(acquired, "vkAcquireNextImageKHR");

  const Target& target = targets_[index];
  VkCommandBuffer commands = VK_NULL_HANDLE;
  REMORA_GET(commands, frames_->Begin());
  pass_.Begin(commands, target.framebuffer.get(), ivec2(0), swapchain_size_);
  draw(commands);
  vkCmdEndRenderPass(commands);
  REMORA_PREVIEW_TRY(frames_->Submit(acquired_.get(), target.drawn.get()));
  const VkPresentInfoKHR info{.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                              .waitSemaphoreCount = 1,
                              .pWaitSemaphores = target.drawn.address(),
                              .swapchainCount = 1,
                              .pSwapchains = swapchain_.address(),
                              .pImageIndices = &index};
  REMORA_PREVIEW_TRY(check(vkQueuePresentKHR(gpu_->queue(), &info), "vkQueuePresentKHR"));
  return frames_->Finish();
}

}  // namespace remora::preview
