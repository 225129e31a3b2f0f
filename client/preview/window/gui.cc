#include "client/preview/window/gui.h"

#include <GLFW/glfw3.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "client/preview/font.h"

namespace remora::preview {
namespace {

// The height of text at a desktop scale of 1. Larger overflows the sidebar, and smaller is hard to
// read.
constexpr float kFontPixels = 15;
// The time that ImGui is told a frame took lies within these. It refuses zero. With a longer limit
// the camera jumps after a stall, and with a shorter one it flies slowly where frames are slow.
constexpr float kMinGuiStepS = 1e-4f;
constexpr float kMaxGuiStepS = 0.25f;

constexpr uint32_t kUiVert[] = {
#include "ui.vert.inc"
};
constexpr uint32_t kUiFrag[] = {
#include "ui.frag.inc"
};

// The keys that editing text needs.
constexpr std::pair<int, ImGuiKey> kTextKeys[] = {{GLFW_KEY_TAB, ImGuiKey_Tab},
                                                  {GLFW_KEY_LEFT, ImGuiKey_LeftArrow},
                                                  {GLFW_KEY_RIGHT, ImGuiKey_RightArrow},
                                                  {GLFW_KEY_UP, ImGuiKey_UpArrow},
                                                  {GLFW_KEY_DOWN, ImGuiKey_DownArrow},
                                                  {GLFW_KEY_HOME, ImGuiKey_Home},
                                                  {GLFW_KEY_END, ImGuiKey_End},
                                                  {GLFW_KEY_DELETE, ImGuiKey_Delete},
                                                  {GLFW_KEY_BACKSPACE, ImGuiKey_Backspace},
                                                  {GLFW_KEY_ENTER, ImGuiKey_Enter},
                                                  {GLFW_KEY_ESCAPE, ImGuiKey_Escape},
                                                  {GLFW_KEY_A, ImGuiKey_A},
                                                  {GLFW_KEY_C, ImGuiKey_C},
                                                  {GLFW_KEY_V, ImGuiKey_V},
                                                  {GLFW_KEY_X, ImGuiKey_X},
                                                  {GLFW_KEY_Y, ImGuiKey_Y},
                                                  {GLFW_KEY_Z, ImGuiKey_Z}};

void FeedKeys(const Keys& keys) {
  ImGuiIO& io = ImGui::GetIO();
  const bool control = keys.down[GLFW_KEY_LEFT_CONTROL] || keys.down[GLFW_KEY_RIGHT_CONTROL];
  const bool shift = keys.down[GLFW_KEY_LEFT_SHIFT] || keys.down[GLFW_KEY_RIGHT_SHIFT];
  for (const auto& [code, key] : kTextKeys) {
    const bool down = keys.down[code] || (code == GLFW_KEY_ENTER && keys.down[GLFW_KEY_KP_ENTER]);
#if IMGUI_VERSION_NUM >= 18900
    io.AddKeyEvent(key, down);
#else
    io.KeyMap[key] = code;
    io.KeysDown[code] = down;
#endif
  }
#if IMGUI_VERSION_NUM >= 18900
  io.ConfigInputTrickleEventQueue = false;
  io.AddKeyEvent(ImGuiMod_Ctrl, control);
  io.AddKeyEvent(ImGuiMod_Shift, shift);
#else
  io.KeyCtrl = control;
  io.KeyShift = shift;
#endif
}

// Neutral greys, which don't tint the eye's sense of the picture, and one accent.
void SetStyle(float scale) {
  ImGuiStyle& style = ImGui::GetStyle();
  style.WindowPadding = {12, 10};
  style.FramePadding = {7, 4};
  style.ItemSpacing = {7, 6};
  style.WindowBorderSize = 0;
  style.FrameRounding = style.GrabRounding = style.PopupRounding = style.TabRounding = 4;
  style.ChildRounding = 4;
  style.ScrollbarSize = 10;
  style.ScaleAllSizes(scale);
  const auto paint = [&](std::initializer_list<ImGuiCol> parts, vec3 color) {
    for (const ImGuiCol part : parts) style.Colors[part] = {color.r, color.g, color.b, 1};
  };
  style.Colors[ImGuiCol_ModalWindowDimBg] = {0, 0, 0, 0.45f};
  paint({ImGuiCol_Text}, vec3(0.9f));
  paint({ImGuiCol_TextDisabled}, vec3(0.58f));
  paint({ImGuiCol_WindowBg, ImGuiCol_ScrollbarBg}, vec3(0.13f));
  paint({ImGuiCol_PopupBg, ImGuiCol_ChildBg}, vec3(0.1f));
  paint({ImGuiCol_FrameBg, ImGuiCol_Border, ImGuiCol_Separator}, vec3(0.21f));
  paint({ImGuiCol_Button, ImGuiCol_FrameBgHovered, ImGuiCol_FrameBgActive}, vec3(0.27f));
  paint({ImGuiCol_ButtonHovered, ImGuiCol_HeaderHovered}, vec3(0.35f));
  paint({ImGuiCol_Header, ImGuiCol_HeaderActive, ImGuiCol_TabActive, ImGuiCol_ButtonActive,
         ImGuiCol_SliderGrab, ImGuiCol_TitleBgActive},
        {0.16f, 0.43f, 0.54f});
  paint({ImGuiCol_CheckMark, ImGuiCol_SliderGrabActive, ImGuiCol_PlotLines, ImGuiCol_PlotHistogram},
        {0.3f, 0.7f, 0.82f});
}

void AddFont(float scale) {
  // Latin, Greek and Cyrillic, and punctuation.
  static constexpr ImWchar kLetters[] = {0x20, 0x17f, 0x370, 0x45f, 0x2010, 0x2026, 0};
  ImFontConfig config;
  config.FontDataOwnedByAtlas = false;
  ImGui::GetIO().Fonts->AddFontFromMemoryTTF(const_cast<uint8_t*>(FontFile().data()),
                                             static_cast<int>(FontFile().size()),
                                             std::round(kFontPixels * scale), &config, kLetters);
}

}  // namespace

Gui::Gui(Window& window) : window_(window) {
  ImGui::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = nullptr;
  io.BackendFlags |= ImGuiBackendFlags_RendererHasVtxOffset;
  io.GetClipboardTextFn = [](void*) { return glfwGetClipboardString(nullptr); };
  io.SetClipboardTextFn = [](void*, const char* text) { glfwSetClipboardString(nullptr, text); };
  SetStyle(window.scale());
  AddFont(window.scale());
}

Gui::~Gui() { ImGui::DestroyContext(); }

absl::StatusOr<std::unique_ptr<Gui>> Gui::Create(Window& window) {
  std::unique_ptr<Gui> gui(new Gui(window));
  REMORA_PREVIEW_TRY(gui->CreateResources());
  return gui;
}

absl::Status Gui::CreateResources() {
  const gpu::Gpu& gpu = window_.gpu();
  uint8_t* texels = nullptr;
  ivec2 size;
  ImGui::GetIO().Fonts->GetTexDataAsRGBA32(&texels, &size.x, &size.y);
  ImGui::GetIO().Fonts->SetTexID(&font_);
  REMORA_GET(font_, Image::Upload(gpu, size, VK_FORMAT_R8G8B8A8_UNORM,
                                  std::as_bytes(std::span(texels, size_t{4} * size.x * size.y))));
  REMORA_GET(sampler_, CreateSampler(gpu, {}));
  REMORA_GET(set_layout_, SetLayout::Create(gpu, {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER}));
  REMORA_GET(layout_, CreatePipelineLayout(gpu, {set_layout_.get()}, sizeof(ImVec2)));
  constexpr std::array<VkVertexInputAttributeDescription, 3> kAttributes = {
      {{0, 0, VK_FORMAT_R32G32_SFLOAT, offsetof(ImDrawVert, pos)},
       {1, 0, VK_FORMAT_R32G32_SFLOAT, offsetof(ImDrawVert, uv)},
       {2, 0, VK_FORMAT_R8G8B8A8_UNORM, offsetof(ImDrawVert, col)}}};
  REMORA_GET(pipeline_, CreatePipeline(gpu, {.pass = &window_.pass(),
                                             .layout = layout_.get(),
                                             .vertex = kUiVert,
                                             .fragment = kUiFrag,
                                             .stride = sizeof(ImDrawVert),
                                             .attributes = kAttributes,
                                             .blend = VK_BLEND_FACTOR_SRC_ALPHA}));
  return absl::OkStatus();
}

void Gui::Feed(const InputEvent& event) {
  ImGuiIO& io = ImGui::GetIO();
  switch (event.kind) {
    case InputEvent::Kind::kMove:
      io.MousePos = ToImGui(event.amount);
      break;
    case InputEvent::Kind::kButton:
      if (event.code < ImGuiMouseButton_COUNT) io.MouseDown[event.code] = event.down;
      break;
    case InputEvent::Kind::kWheel:
      io.MouseWheel += event.amount.y;
      break;
    case InputEvent::Kind::kKey:
      keys_.down[event.code] = keys_.pressed[event.code] = event.down;
      break;
    case InputEvent::Kind::kText:
      io.AddInputCharacter(event.code);
      break;
  }
}

void Gui::BeginFrame(float elapsed_s) {
  keys_.pressed.reset();
  // A frame takes one button or key, or a run of events of another kind.
  std::deque<InputEvent>& events = window_.events();
  while (!events.empty()) {
    const InputEvent event = events.front();
    events.pop_front();
    Feed(event);
    if (event.kind == InputEvent::Kind::kButton || event.kind == InputEvent::Kind::kKey) break;
    if (!events.empty() && events.front().kind != event.kind) break;
  }
  FeedKeys(keys_);
  ImGuiIO& io = ImGui::GetIO();
  io.DisplaySize = ToImGui(window_.size());
  io.DeltaTime = std::clamp(elapsed_s, kMinGuiStepS, kMaxGuiStepS);
  ImGui::NewFrame();
}

absl::Status Gui::EndFrame(const Image* picture, vec2 size) {
  if (picture != nullptr) ImGui::GetBackgroundDrawList()->AddImage(this, {}, ToImGui(size));
  ImGui::Render();
  const ImDrawData& data = *ImGui::GetDrawData();
  REMORA_PREVIEW_TRY(Upload(data));
  Sets sets;
  REMORA_GET(sets,
             Sets::Create(window_.gpu(), set_layout_,
                          {{font_.descriptor(sampler_.get())},
                           {(picture != nullptr ? *picture : font_).descriptor(sampler_.get())}}));
  return window_.Present([&](VkCommandBuffer commands) { Record(commands, data, sets); });
}

absl::Status Gui::Upload(const ImDrawData& data) {
  const auto reserve = [&](gpu::Buffer& buffer, size_t bytes, VkBufferUsageFlags usage) {
    if (buffer.bytes() > bytes) return absl::OkStatus();
    REMORA_GET(buffer, gpu::Buffer::Create(window_.gpu().device(), 2 * bytes + 256, usage,
                                           gpu::Memory::kUpload));
    return absl::OkStatus();
  };
  REMORA_PREVIEW_TRY(reserve(vertices_, data.TotalVtxCount * sizeof(ImDrawVert),
                             VK_BUFFER_USAGE_VERTEX_BUFFER_BIT));
  REMORA_PREVIEW_TRY(
      reserve(indices_, data.TotalIdxCount * sizeof(ImDrawIdx), VK_BUFFER_USAGE_INDEX_BUFFER_BIT));
  auto vertex = vertices_.mapped<ImDrawVert>().begin();
  auto index = indices_.mapped<ImDrawIdx>().begin();
  for (int i = 0; i < data.CmdListsCount; ++i) {
    vertex = std::ranges::copy(data.CmdLists[i]->VtxBuffer, vertex).out;
    index = std::ranges::copy(data.CmdLists[i]->IdxBuffer, index).out;
  }
  return absl::OkStatus();
}

void Gui::Record(VkCommandBuffer commands, const ImDrawData& data, const Sets& sets) const {
  static_assert(sizeof(ImDrawIdx) == 2 || sizeof(ImDrawIdx) == 4);
  VkBuffer vertices = vertices_.get();
  const VkDeviceSize start = 0;
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline_.get());
  vkCmdBindVertexBuffers(commands, 0, 1, &vertices, &start);
  vkCmdBindIndexBuffer(commands, indices_.get(), 0,
                       sizeof(ImDrawIdx) == 2 ? VK_INDEX_TYPE_UINT16 : VK_INDEX_TYPE_UINT32);
  vkCmdPushConstants(commands, layout_.get(), kPushStages, 0, sizeof(ImVec2), &data.DisplaySize);
  uint32_t first_index = 0;
  uint32_t first_vertex = 0;
  for (int i = 0; i < data.CmdListsCount; ++i) {
    const ImDrawList& list = *data.CmdLists[i];
    for (const ImDrawCmd& draw : list.CmdBuffer) {
      const ivec2 low = max(ivec2(draw.ClipRect.x, draw.ClipRect.y), 0);
      const uvec2 extent = max(ivec2(draw.ClipRect.z, draw.ClipRect.w) - low, 0);
      const VkRect2D scissor{{low.x, low.y}, {extent.x, extent.y}};
      vkCmdSetScissor(commands, 0, 1, &scissor);
      VkDescriptorSet set = sets[draw.GetTexID() == &font_ ? 0 : 1];
      vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout_.get(), 0, 1, &set,
                              0, nullptr);
      vkCmdDrawIndexed(commands, draw.ElemCount, 1, first_index + draw.IdxOffset,
                       static_cast<int32_t>(first_vertex + draw.VtxOffset), 0);
    }
    first_index += list.IdxBuffer.Size;
    first_vertex += list.VtxBuffer.Size;
  }
}

}  // namespace remora::preview
