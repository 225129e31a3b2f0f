// Made-up cells for the tests of the codec and the stream.
#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <span>
#include <vector>

#include "proto/codec/brick.h"

namespace remora::test {

KeyedCell MakeCell(ivec3 cell, int level, int facing, vec3 rgb_lux,
                   uint32_t flags = kRemoraSettled);

inline KeyedCell Withdrawal(Key key) { return {key, RemoraNoCell()}; }

// Any light, walls, flags, facing and part, within `extent` cells of the origin on levels 0 to 2.
KeyedCell RandomCell(std::mt19937_64& random, int extent);

// A square of floor at y = 0 around the origin, on level 0, with 10% of noise on its light.
std::vector<KeyedCell> Floor(int half_width, float lux, uint64_t seed = 1);

// By ascending id.
std::vector<Brick> ToBricks(std::span<const KeyedCell> cells);

// Cells by key, in a form that compares bit for bit.
using CellBits = std::map<Key, std::array<uint32_t, 6>>;
void ApplyChanges(std::span<const KeyedCell> changes, CellBits& cells);

// The cells as a client should have them.
CellBits AsStreamed(std::span<const KeyedCell> changes);

// A brick of made-up numbers that has every kind of cell and wall. It uses no floating point, so
// it is the same everywhere. Variants differ in some of their cells.
Brick PatternBrick(BrickId id, int variant = 0);

}  // namespace remora::test
