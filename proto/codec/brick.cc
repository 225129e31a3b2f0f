#include "proto/codec/brick.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

namespace remora {
namespace {

static_assert(std::endian::native == std::endian::little &&
                  std::has_unique_object_representations_v<QuantizedCell>,
              "hashes are taken over the cells' bytes");

// Steps in a doubling of the luminance, of red over blue, and of green over their geometric mean.
constexpr float kLuminanceSteps = 64;
constexpr float kRedBlueSteps = 48;
constexpr float kGreenSteps = 64;
// Step 0 would be this dark: half of the least light that a cell can hold.
constexpr float kLog2DarkestLux = -19;
// Each channel is raised by this share of the luminance, so that an empty one has a logarithm.
constexpr float kChannelFloor = 1.0f / 128;
constexpr float kMaxSlope = 16;

// Puts two zero bits between each of 15.
uint64_t SpreadBits(uint64_t v) {
  v = (v | (v << 16)) & 0x0000ff0000ff;
  v = (v | (v << 8)) & 0x00f00f00f00f;
  v = (v | (v << 4)) & 0x0c30c30c30c3;
  return (v | (v << 2)) & 0x249249249249;
}

int GatherBits(uint64_t v) {
  v &= 0x049249249249;
  v = (v | (v >> 2)) & 0x0c30c30c30c3;
  v = (v | (v >> 4)) & 0x00f00f00f00f;
  v = (v | (v >> 8)) & 0x0000ff0000ff;
  return static_cast<int>((v | (v >> 16)) & 0x7fff);
}

// The world's axes that are a facing's u, v and w.
ivec3 BrickAxes(int facing) {
  const int w = facing / 2 % 3;
  return {(w + 1) % 3, (w + 2) % 3, w};
}

bool IsBeforeSlot(const QuantizedCell& cell, uint16_t slot) { return cell.slot < slot; }

// Clamps, and makes zero of what is not a number.
float Bounded(float value, float limit) {
  return std::isnan(value) ? 0 : std::clamp(value, -limit, limit);
}

int16_t RoundToStep(float value, int shift) {
  const int step = 1 << shift;
  return static_cast<int16_t>(
      static_cast<int>(std::floor(value / static_cast<float>(step) + 0.5f)) * step);
}

QuantizedLight QuantizeLight(uvec3 light, int facing, int shift) {
  const vec2 luminance_x = UnpackHalves(light.x) * kRemoraLuxPerUnit;
  if (!(luminance_x.x > 0)) return {};
  const float luminance = std::min(luminance_x.x, kRemoraMaxLux);
  const vec3 slope = vec3(luminance_x.y, UnpackHalves(light.y) * kRemoraLuxPerUnit) / luminance;
  const vec2 chroma = UnpackHalves(light.z) * kRemoraLuxPerUnit / luminance;
  const float co = Bounded(chroma.x, 2);
  const float cg = Bounded(chroma.y, 1);
  const vec3 color = max(vec3(1 + co - cg, 1 + cg, 1 - co - cg), 0.0f) + kChannelFloor;

  QuantizedLight result{};
  const ivec3 axes = BrickAxes(facing);
  for (int i = 0; i < 3; ++i) {
    result[1 + i] = RoundToStep(Bounded(slope[axes[i]], kMaxSlope) * SlopeSteps(facing), 0);
  }
  const float level = (std::log2(luminance) - kLog2DarkestLux) * kLuminanceSteps;
  result[0] = RoundToStep(std::max(level, kLuminanceSteps), shift);
  result[4] = RoundToStep(std::log2(color.x / color.z) * kRedBlueSteps, shift);
  result[5] =
      RoundToStep(std::log2(color.y * color.y / (color.x * color.z)) * kGreenSteps / 2, shift);
  return result;
}

// Finite for any numbers at all.
uvec3 DequantizeLight(const QuantizedLight& light, int facing) {
  if (light[0] <= 0) return uvec3(0);
  const auto value = [&](int i) { return static_cast<float>(light[i]); };
  const float luminance = std::exp2(std::min(value(0) / kLuminanceSteps + kLog2DarkestLux, 23.0f));
  const float red = std::exp2(Bounded(value(4) / kRedBlueSteps / 2, 16));
  const vec3 ratios(red, std::exp2(Bounded(value(5) / kGreenSteps, 16)), 1 / red);
  const vec3 color = ratios * ((1 + kChannelFloor) / RemoraLuminance(ratios)) - kChannelFloor;

  vec3 slope;
  const ivec3 axes = BrickAxes(facing);
  for (int i = 0; i < 3; ++i)
    slope[axes[i]] = Bounded(value(1 + i) / SlopeSteps(facing), kMaxSlope);
  return RemoraPackLight(max(color, 0.0f) * luminance, slope * luminance);
}

QuantizedLight QuantizeTint(uvec3 light) {
  QuantizedLight result{};
  for (int i = 0; i < 6; ++i)
    result[i] = static_cast<int16_t>(RemoraTintSlope(light[i / 3])[i % 3]);
  return result;
}

}  // namespace

BrickId MakeBrickId(ivec3 cell, int level, int facing) {
  const uvec3 brick = uvec3(cell + kRemoraCoordinateLimit) >> 3u;
  const uint64_t morton = SpreadBits(brick.x) | SpreadBits(brick.y) << 1 | SpreadBits(brick.z) << 2;
  return static_cast<uint64_t>(level) << 48 | morton << 3 | static_cast<uint64_t>(facing);
}

ivec3 BrickLowCell(BrickId id) {
  return ivec3(GatherBits(id >> 3), GatherBits(id >> 4), GatherBits(id >> 5)) * kBrickWidth -
         kRemoraCoordinateLimit;
}

std::optional<BrickId> ParentBrick(BrickId id) {
  if (BrickLevel(id) + 1 == kRemoraLevels) return std::nullopt;
  return MakeBrickId(BrickLowCell(id) >> 1, BrickLevel(id) + 1, BrickFacing(id));
}

std::optional<BrickId> ChildBrick(BrickId id, int octant) {
  const ivec3 cell =
      BrickLowCell(id) * 2 + (ivec3(octant, octant >> 1, octant >> 2) & 1) * kBrickWidth;
  if (BrickLevel(id) == 0 || RemoraKey(cell, 0, 0) == uvec2(0)) return std::nullopt;
  return MakeBrickId(cell, BrickLevel(id) - 1, BrickFacing(id));
}

BrickId BrickOf(Key key) {
  const uvec2 words = SplitKey(key);
  return MakeBrickId(RemoraKeyCell(words), RemoraKeyLevel(words), RemoraKeyFacing(words));
}

uint16_t SlotOf(Key key) {
  const uvec2 words = SplitKey(key);
  const ivec3 cell = RemoraKeyCell(words) & 7;
  const ivec3 axes = BrickAxes(RemoraKeyFacing(words));
  return static_cast<uint16_t>(RemoraKeyPart(words) << 9 | cell[axes.z] << 6 | cell[axes.y] << 3 |
                               cell[axes.x]);
}

Key KeyOf(BrickId id, uint16_t slot) {
  ivec3 cell = BrickLowCell(id);
  const ivec3 axes = BrickAxes(BrickFacing(id));
  for (int i = 0; i < 3; ++i) cell[axes[i]] += (slot >> (3 * i)) & 7;
  return JoinKey(RemoraKeyWithPart(RemoraKey(cell, BrickLevel(id), BrickFacing(id)), slot >> 9));
}

QuantizedCell Quantize(const KeyedCell& cell) {
  QuantizedCell result;
  result.slot = SlotOf(cell.key);
  if (IsTintKey(cell.key)) return {result.slot, kRemoraSettled, QuantizeTint(cell.cell.light)};
  result.flags = RemoraFlags(cell.cell) & ~kRemoraPresent;
  result.light = QuantizeLight(cell.cell.light, RemoraKeyFacing(SplitKey(cell.key)),
                               StepShift(result.flags, 0));
  for (int i = 0; i < 3 && (cell.cell.walls[i] & kRemoraWallMask) != 0; ++i) {
    result.walls[i] = cell.cell.walls[i] & kRemoraWallMask;
  }
  return result;
}

KeyedCell Dequantize(BrickId id, const QuantizedCell& cell) {
  if (const QuantizedLight& q = cell.light; IsTintBrick(id)) {
    return {KeyOf(id, cell.slot), MakeTintCell({q[0], q[1], q[2]}, {q[3], q[4], q[5]})};
  }
  return {KeyOf(id, cell.slot), RemoraMakeCell(DequantizeLight(cell.light, BrickFacing(id)),
                                               {cell.walls[0], cell.walls[1], cell.walls[2]},
                                               cell.flags | kRemoraPresent)};
}

const QuantizedCell* Brick::Find(uint16_t slot) const {
  const auto place = std::lower_bound(cells.begin(), cells.end(), slot, IsBeforeSlot);
  return place != cells.end() && place->slot == slot ? &*place : nullptr;
}

void Brick::Apply(const KeyedCell& change) {
  if ((RemoraFlags(change.cell) & kRemoraPresent) != 0) {
    Put(Quantize(change));
  } else if (const QuantizedCell* cell = Find(SlotOf(change.key))) {
    cells.erase(cells.begin() + (cell - cells.data()));
  }
}

void Brick::Put(const QuantizedCell& cell) {
  const auto place = std::lower_bound(cells.begin(), cells.end(), cell.slot, IsBeforeSlot);
  if (place != cells.end() && place->slot == cell.slot) {
    *place = cell;
  } else {
    cells.insert(place, cell);
  }
}

uint8_t Brick::FinerOctants() const {
  const ivec3 axes = BrickAxes(BrickFacing(id));
  uint32_t octants = 0;
  for (const QuantizedCell& cell : cells) {
    if ((cell.flags & kRemoraFiner) == 0) continue;
    int octant = 0;
    for (int i = 0; i < 3; ++i) octant |= (cell.slot >> (3 * i + 2) & 1) << axes[i];
    octants |= 1u << octant;
  }
  return octants;
}

Brick Brick::WithoutFiner() const {
  Brick brick = *this;
  for (QuantizedCell& cell : brick.cells) cell.flags &= ~kRemoraFiner;
  return brick;
}

uint64_t Brick::Hash() const {
  return XXH3_64bits_withSeed(cells.data(), cells.size() * sizeof(QuantizedCell), id);
}

}  // namespace remora
