// Embree 3 or 4, whichever the system has.
#pragma once

#include <memory>

#if REMORA_EMBREE == 4
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

namespace remora {

using EmbreeDevice = std::unique_ptr<RTCDeviceTy, decltype(&rtcReleaseDevice)>;
using EmbreeScene = std::unique_ptr<RTCSceneTy, decltype(&rtcReleaseScene)>;
using EmbreeGeometry = std::unique_ptr<RTCGeometryTy, decltype(&rtcReleaseGeometry)>;
using EmbreeBvh = std::unique_ptr<RTCBVHTy, decltype(&rtcReleaseBVH)>;

inline EmbreeDevice MakeEmbreeDevice() { return {rtcNewDevice(nullptr), rtcReleaseDevice}; }

}  // namespace remora
