// What a camera may be, in a file and in an edit.
#pragma once

namespace remora {

// A projection is finite only between no angle and half a turn.
inline constexpr float kMinFovRad = 1e-3f;
inline constexpr float kMaxFovRad = 3.1f;

// More make every state of the scene longer, and a list that nobody can choose from.
inline constexpr int kMaxSavedCameras = 256;

}  // namespace remora
