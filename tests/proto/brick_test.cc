#include "proto/codec/brick.h"

#include <gtest/gtest.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <random>

#include "absl/strings/escaping.h"
#include "proto/codec/brick_codec.h"
#include "proto/codec/compression.h"
#include "proto/codec/wire.h"
#include "tests/fuzz/codec_fuzz.h"
#include "tests/support/sample_cells.h"

namespace remora::test {
namespace {

using enum BrickFormat;

RemoraCell Streamed(const KeyedCell& cell) {
  return Dequantize(BrickOf(cell.key), Quantize(cell)).cell;
}

// Bricks that `bases` has go as differences.
std::string Encode(BrickFormat format, const std::vector<Brick>& bricks,
                   const std::vector<Brick>& bases = {}) {
  std::vector<EncodedBrick> encoded;
  encoded.reserve(bricks.size());
  std::vector<const EncodedBrick*> batch;
  for (const Brick& brick : bricks) {
    const auto base =
        std::find_if(bases.begin(), bases.end(), [&](const Brick& b) { return b.id == brick.id; });
    batch.push_back(
        &encoded.emplace_back(EncodeBrick(format, brick, base == bases.end() ? nullptr : &*base)));
  }
  return EncodeBatch(format, batch);
}

absl::StatusOr<std::vector<Brick>> Decode(BrickFormat format, std::string_view batch,
                                          const std::vector<Brick>& bases = {}) {
  return DecodeBatch(format, batch, kMaxMessageCells, [&](BrickId id) -> const Brick* {
    const auto base =
        std::find_if(bases.begin(), bases.end(), [&](const Brick& b) { return b.id == id; });
    return base == bases.end() ? nullptr : &*base;
  });
}

TEST(BrickId, SplitsEveryKeyAndJoinsItAgain) {
  constexpr std::array<int, 8> kCoordinates = {-131072, -9, -8, -1, 0, 7, 4242, 131071};
  for (int i = 0; i < 512 * 7; ++i) {
    const ivec3 cell(kCoordinates[i % 8], kCoordinates[i / 8 % 8], kCoordinates[i / 64 % 8]);
    const Key key = JoinKey(RemoraKeyWithPart(RemoraKey(cell, i % 16, i / 512), i % 3 + i % 2));
    ASSERT_TRUE(IsBrickId(BrickOf(key)));
    ASSERT_EQ(BrickLowCell(BrickOf(key)), cell & ~7);
    ASSERT_EQ(KeyOf(BrickOf(key), SlotOf(key)), key);
    ASSERT_EQ(RegionOf(BrickOf(key)), RegionOf(MakeBrickId(cell & ~31, i % 16, 0)));
  }
}

TEST(BrickId, LeadsFromAFlaggedCellToTheBrickOfItsFinerCells) {
  std::mt19937_64 random(5);
  for (int i = 0; i < 2000; ++i) {
    const ivec3 fine = ivec3(uvec3{random(), random(), random()} % 200u) - 100;
    const BrickId child = MakeBrickId(fine, i % 15, i % 6);
    const Brick parent =
        ToBricks(std::array{MakeCell(fine >> 1, i % 15 + 1, i % 6, vec3(1), kRemoraFiner)}).at(0);
    ASSERT_EQ(ParentBrick(child), parent.id);
    ASSERT_EQ(std::popcount(parent.FinerOctants()), 1);
    ASSERT_EQ(ChildBrick(parent.id, std::countr_zero(parent.FinerOctants())), child);
    ASSERT_EQ(parent.WithoutFiner().FinerOctants(), 0);
  }
  EXPECT_FALSE(ParentBrick(MakeBrickId({}, kRemoraLevels - 1, 0)));
  EXPECT_FALSE(ChildBrick(MakeBrickId({}, 0, 0), 0));
  EXPECT_FALSE(ChildBrick(MakeBrickId({kRemoraCoordinateLimit / 2, 0, 0}, 1, 0), 0));
}

TEST(Quantize, KeepsEachChannelOfSettledLightWithinTwoPerCent) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<float> share(0.1f, 1);
  double bias = 0;
  constexpr int kTrials = 20000;
  for (int i = 0; i < kTrials; ++i) {
    const vec3 lux = vec3{share(random), share(random), share(random)} * 0.1f *
                     std::pow(4.0e7f, static_cast<float>(i) / kTrials);
    const vec3 error = RemoraLightColor(Streamed(MakeCell({}, 0, i % 7, lux)).light) / lux - 1.0f;
    for (int c = 0; c < 3; ++c) ASSERT_LT(std::abs(error[c]), 0.02) << lux[c] << " lux";
    bias += (error.x + error.y + error.z) / 3 / kTrials;
  }
  EXPECT_LT(std::abs(bias), 0.001);
}

TEST(Quantize, KeepsBlackBlackAndPureColoursPure) {
  for (uint32_t confidence = 0; confidence <= kRemoraSettled; ++confidence) {
    EXPECT_EQ(Streamed(MakeCell({}, 0, 0, vec3(0), confidence)).light, uvec3(0));
    const vec3 red = RemoraLightColor(Streamed(MakeCell({}, 0, 0, {100, 0, 0}, confidence)).light);
    EXPECT_NEAR(red.x, 100, 10);
    EXPECT_LT(red.y + red.z, 0.2);
  }
}

TEST(Quantize, KeepsTheLightOfTiltedNormals) {
  for (int facing = 0; facing < 6; ++facing) {
    vec3 normal(0);
    normal[facing / 2] = facing % 2 == 0 ? 1 : -1;
    KeyedCell cell = MakeCell({}, 0, facing, vec3(100));
    cell.cell.light = RemoraPackLight(vec3(100), {25, -50, 12.5});
    const auto error = [&](vec3 n) {
      return RemoraEvaluate(Streamed(cell).light, n).y / RemoraEvaluate(cell.cell.light, n).y - 1;
    };
    EXPECT_LT(std::abs(error(normal)), 0.01);
    EXPECT_LT(std::abs(error(normalize(normal + vec3(0.3, -0.3, 0.3)))), 0.01);
  }
}

TEST(Quantize, KeepsWallsAndFlagsAndMakesAnyBitsFinite) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 20000; ++i) {
    KeyedCell cell = RandomCell(random, 8);
    cell.cell.light = {random(), random(), random()};
    const RemoraCell streamed = Streamed(cell);
    ASSERT_EQ(streamed.walls, cell.cell.walls);
    ASSERT_TRUE(IsFiniteVector(RemoraEvaluate(streamed.light, {0, 0, 1})));
  }
}

class BrickCodec : public testing::TestWithParam<BrickFormat> {
 protected:
  static std::vector<Brick> Carried(std::vector<Brick> bricks) {
    if (GetParam() == kPlanes) std::ranges::transform(bricks, bricks.begin(), &Brick::WithoutFiner);
    return bricks;
  }
};

INSTANTIATE_TEST_SUITE_P(Formats, BrickCodec, testing::Values(kPlanes, kRangeCoded));

TEST_P(BrickCodec, CarriesWholeBricksAndDifferencesWithoutLoss) {
  std::mt19937_64 random(3);
  std::vector<KeyedCell> cells;
  std::vector<Brick> before;
  for (int round = 0; round < 12; ++round) {
    for (int i = 0; i < 40 << (round % 6); ++i) {
      cells.push_back(i % 4 == 3 ? Withdrawal(cells[random() % cells.size()].key)
                                 : RandomCell(random, 8));
    }
    const std::vector<Brick> after = ToBricks(cells);
    ASSERT_EQ(Decode(GetParam(), Encode(GetParam(), after)).value(), Carried(after));
    ASSERT_EQ(Decode(GetParam(), Encode(GetParam(), after, before), Carried(before)).value(),
              Carried(after));
    before = after;
  }
}

TEST_P(BrickCodec, CarriesAFullBrickOfExtremeNumbers) {
  std::mt19937_64 random(6);
  const auto extreme = [&] {
    Brick brick{MakeBrickId({}, 0, 1), {}};
    for (uint16_t slot = 0; slot < kBrickSlots; ++slot) {
      QuantizedCell& cell = brick.cells.emplace_back();
      cell.slot = slot;
      cell.flags = random() % 64 & ~kRemoraPresent;
      for (int i = 0; i < 6; ++i) {
        const int value = random() % 2 == 0 ? INT16_MIN : INT16_MAX;
        cell.light[i] = static_cast<int16_t>(value & -(1 << StepShift(cell.flags, i)));
      }
      for (uint32_t& wall : cell.walls) wall = random() % kRemoraWallMask + 1;
    }
    return std::vector{brick};
  };
  const std::vector<Brick> before = extreme();
  const std::vector<Brick> after = extreme();
  EXPECT_EQ(Decode(GetParam(), Encode(GetParam(), after)).value(), Carried(after));
  EXPECT_EQ(Decode(GetParam(), Encode(GetParam(), after, before), Carried(before)).value(),
            Carried(after));
}

TEST_P(BrickCodec, SpendsLittleOnWhatItCanPredict) {
  std::vector<KeyedCell> cells = Floor(32, 100);
  const std::vector<Brick> before = ToBricks(cells);
  const size_t whole = Encode(GetParam(), before).size();
  EXPECT_LT(whole, cells.size());

  // The same noise under twice the light. Format 2 finds that out anew in each brick.
  EXPECT_LT(Encode(GetParam(), ToBricks(Floor(32, 200)), before).size(),
            GetParam() == kPlanes ? whole / 3 : whole * 2 / 3);

  // A slanted wall across the floor adds 30 bits to each of some 200 cells.
  const vec3 normal = normalize(vec3(3, 0, 1));
  size_t walls = 0;
  for (KeyedCell& cell : cells) {
    const float distance = dot(normal, vec3(RemoraKeyCell(SplitKey(cell.key))));
    if (std::abs(distance) > 1.5f) continue;
    cell.cell.walls.x |= RemoraPackWall(normal, -distance * normal);
    ++walls;
  }
  EXPECT_LT(Encode(GetParam(), ToBricks(cells)).size() - whole, walls * 3 / 2);
}

std::string FromHex(const std::string& hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

// The bases, and the bricks that are encoded against them.
std::pair<std::vector<Brick>, std::vector<Brick>> GoldenBricks() {
  std::vector<Brick> bases;
  std::vector<Brick> bricks;
  for (int i = 0; i < 4; ++i) {
    bases.push_back(PatternBrick(MakeBrickId({-8, 16 * i, 0}, 1, 2 * i)));
    bricks.push_back(PatternBrick(bases.back().id, 1));
  }
  for (QuantizedCell& cell : bricks[1].cells) cell.light[0] += 64;
  for (QuantizedCell& cell : bricks[2].cells) cell.light = {};
  bricks[3] = bases[3];
  bricks[3].cells[5].walls = {5, 6, 0};
  bricks.push_back(PatternBrick(MakeBrickId({131071, -131072, 0}, 15, kRemoraAir)));
  return {bases, bricks};
}

// Format 1 for good. The planes are compared, as another zstd may compress them otherwise.
TEST(Format1, KeepsItsGoldenBytes) {
  const std::string planes = FromHex(
      "150522213e073d3a3a3a0d1301291bc8a492c9a4927182018207820180f7fffffffff7063b3b1b210b83070580"
      "010180808307058001018080830705800101808001028307058001018080060d0801088001800f0f0c05088003"
      "800f0f0c0508800380020f0b0c050880038047174717504340434f404f474717474747175042434042434f4041"
      "4f474717474747175042434042434f40414f270707171707071712130012133f00110f80190300003c00280000"
      "2c0100000800088001280027283b2c000402010008000128000000000000000000000000000000000006060630"
      "0e3002040000008a021700fa020000009500000000000000000000000095000000000000000000000000000000"
      "0000000000000000000000121212f694f3d494f8f1a1f31212e100000000000000000000000000000000000000"
      "000000000000000000000000000000000000000000000000000000000000000000000000020004020000f10000"
      "00020002000200010201f10000000000020000020000000000000000000000000000000000f1f1f101f1012130"
      "0101008c2130ff05051819180004001414030709646060606460636064412061016141664b656002fc02a70310"
      "008105a7031000fc02a7031000f507010200fc02a7032000600000ff07ab012ddb08830215b70115bf0215e402"
      "ff030017df01ed02218d0300fe0fb70bc001");
  const auto [bases, bricks] = GoldenBricks();
  EXPECT_EQ(absl::BytesToHexString(Decompress(Encode(kPlanes, bricks, bases), 1 << 20).value()),
            absl::BytesToHexString(planes));
  EXPECT_EQ(Decode(kPlanes, Compress(planes), bases).value(), bricks);
  EXPECT_EQ(bricks[4].id, 0xfa4924924924eu);
  EXPECT_EQ(bricks[4].Hash(), 0x7640d5f7d8dbaaadu);
}

TEST(Format1, RefusesDamagedOrOversizedBatches) {
  const std::vector<Brick> bricks = ToBricks(Floor(8, 100));
  const std::string batch = Encode(kPlanes, bricks);
  for (size_t size = 0; size < batch.size(); ++size) {
    ASSERT_TRUE(absl::IsDataLoss(Decode(kPlanes, batch.substr(0, size)).status()));
  }
  const std::string planes = Decompress(batch, 1 << 20).value();
  EXPECT_TRUE(absl::IsDataLoss(Decode(kPlanes, batch + batch).status()));
  EXPECT_TRUE(absl::IsDataLoss(Decode(kPlanes, Compress(planes + "x")).status()));
  EXPECT_TRUE(
      absl::IsDataLoss(Decode(kPlanes, Encode(kPlanes, ToBricks(Floor(8, 50)), bricks)).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(DecodeBatch(kPlanes, batch, 255).status()));
  EXPECT_TRUE(DecodeBatch(kPlanes, batch, 256).ok());
  EXPECT_TRUE(
      absl::IsResourceExhausted(Decode(kPlanes, Compress(std::string(1 << 24, 0))).status()));
}

// Format 2 for good.
TEST(Format2, KeepsItsGoldenBytes) {
  const std::string batch = FromHex(
      "c8a492c9a4927112492dbf1199c96d9f1564f6e4ff0414f9b7923421b4bac921dcb5bbed4f1069ed8201123fee"
      "0b76cd4cda7155d0c2a6a059dcb712a0555acdaeab6d3302cf8a8cdabcb25802d09b0c508207123f36a1f5f06c"
      "1cdf688f59e77a4b6decda4a830cd0820165b4599501e3e629e6b1bf37fe9080f7fffffffff706858ef82167b6"
      "a31a8abb175921887af687da490095b7680b22c06ebf85aa3122a88f36744be5a44e6546dd5db2065d77be8a6a"
      "a4371fd974319ddb87b1ef4e44ea043791b2214ff9c3c154e4834037011a68169484ff162283fb933b8e8bd294"
      "77eefe05b1b29b8894f998");
  auto [bases, bricks] = GoldenBricks();
  for (const int i : {2, 3, 8}) {
    bases[0].cells[i].flags |= kRemoraFiner;
    bricks[0].cells[i + 1].flags |= kRemoraFiner;
    bricks[4].cells[i].flags |= kRemoraFiner;
  }
  EXPECT_EQ(absl::BytesToHexString(Encode(kRangeCoded, bricks, bases)),
            absl::BytesToHexString(batch));
  EXPECT_EQ(bricks[4].Hash(), 0xb738d725ab0916b8u);
  EXPECT_EQ(Decode(kRangeCoded, batch, bases).value(), bricks);
}

// A few bricks use few of the probabilities and priors. These use them all, many times over.
TEST(Format2, KeepsTheBytesOfManyBricks) {
  std::mt19937_64 random(7);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const auto make = [&] {
    std::vector<Brick> bricks;
    for (int i = 0; i < 42; ++i) {
      Brick& brick = bricks.emplace_back(Brick{static_cast<BrickId>(i / 7 * 8 + i % 7), {}});
      for (int slot = below(4); slot < kBrickSlots; slot += 1 + below(1 << i % 6)) {
        QuantizedCell& cell = brick.cells.emplace_back();
        cell.slot = slot;
        cell.flags = below(64) & ~kRemoraPresent;
        for (int k = 0; k < 6 && slot % 19 != 0; ++k) {
          cell.light[k] = static_cast<int16_t>(below(1 << i % 14) << StepShift(cell.flags, k));
        }
        for (int k = 0; k < 3 && below(2) == 0; ++k) {
          const int normal = below(2) == 0 ? 512 << 10 | 512 : 1 + below(1 << i % 20);
          cell.walls[k] = normal | (300 + slot / 64 % 3 * 256 + below(12)) << 20;
        }
      }
    }
    return bricks;
  };
  const std::vector<Brick> bases = make();
  const std::vector<Brick> bricks = make();
  const std::string batches = Encode(kRangeCoded, bases) + Encode(kRangeCoded, bricks, bases);
  EXPECT_EQ(XXH3_64bits(batches.data(), batches.size()), 0xa492c3a1d3b7eedcu);
}

TEST(Format2, RefusesDamagedOrOversizedBatches) {
  const std::vector<Brick> bricks = ToBricks(Floor(8, 100));
  const std::string one = Encode(kRangeCoded, {bricks[0]});
  for (size_t size = 1; size < one.size(); ++size) {
    ASSERT_TRUE(absl::IsDataLoss(Decode(kRangeCoded, one.substr(0, size)).status()));
  }
  EXPECT_TRUE(absl::IsDataLoss(Decode(kRangeCoded, one + '\1').status()));
  EXPECT_TRUE(absl::IsDataLoss(
      Decode(kRangeCoded, Encode(kRangeCoded, ToBricks(Floor(8, 50)), bricks)).status()));
  const std::string batch = Encode(kRangeCoded, bricks);
  EXPECT_TRUE(absl::IsResourceExhausted(DecodeBatch(kRangeCoded, batch, 255).status()));
  EXPECT_TRUE(DecodeBatch(kRangeCoded, batch, 256).ok());
}

// Format 3 for good.
TEST(Format3, KeepsItsGoldenBytes) {
  const std::string batch = FromHex(
      "878080808080f80149e2bdde9dc15d7220830279a6567890a386dc1697832da66531bbb2077e3b00ba89668318"
      "f4");
  const auto tints = [](int variant) {
    std::vector<KeyedCell> cells;
    for (int i = 0; i < 12; ++i) {
      const Key key = JoinKey(
          RemoraKeyWithPart(RemoraKey({i % 3, i / 3 % 2, 8 * (i / 6)}, 3, kRemoraTint), i / 11));
      cells.push_back({key, MakeTintCell({i - 3, -64 + variant * (i % 2), 0}, {1, i * i, -127})});
    }
    cells[2].cell = MakeTintCell(ivec3(0), ivec3(0));
    return ToBricks(cells);
  };
  const std::vector<Brick> bases = {tints(0)[0]};
  const std::vector<Brick> bricks = tints(5);
  EXPECT_EQ(bricks[0].cells[0].light, (QuantizedLight{-3, -64, 0, 1, 0, -127}));
  EXPECT_EQ(Dequantize(bricks[0].id, bricks[0].cells[0]).cell.light, uvec3(0xf03fd, 0x38100001, 0));
  EXPECT_EQ(absl::BytesToHexString(Encode(kTinted, bricks, bases)), absl::BytesToHexString(batch));
  EXPECT_EQ(bricks[1].Hash(), 0xb6e52679c67413b7u);
  EXPECT_EQ(Decode(kTinted, batch, bases).value(), bricks);
  EXPECT_TRUE(absl::IsDataLoss(Decode(kRangeCoded, batch, bases).status()));
  const auto [old_bases, old_bricks] = GoldenBricks();
  EXPECT_EQ(Encode(kTinted, old_bricks, old_bases), Encode(kRangeCoded, old_bricks, old_bases));
}

// Returns how many of the mutations were accepted.
int Mutate(const std::vector<std::string>& seeds, bool (*fuzz)(std::string_view), int count) {
  std::mt19937_64 random(4);
  int accepted = 0;
  for (const std::string& seed : seeds) {
    EXPECT_TRUE(fuzz(seed));
    for (int i = 0; i < count; ++i) {
      std::string bytes = seed;
      for (int edit = 0; edit <= i % 4; ++edit) {
        char& byte = bytes[random() % bytes.size()];
        byte = static_cast<char>(i % 2 == 0 ? byte ^ 1 << random() % 8 : random());
      }
      accepted += fuzz(i % 16 == 15 ? bytes.substr(0, random() % bytes.size()) : bytes) ? 1 : 0;
    }
  }
  return accepted;
}

TEST(SeededFuzz, BrickDecoder) {
  EXPECT_GT(Mutate(BrickDecoderSeeds(), FuzzBrickDecoder, 3000), 100);
}

TEST(SeededFuzz, CacheFile) { EXPECT_GT(Mutate(CacheFileSeeds(), FuzzCacheFile, 1000), 100); }

}  // namespace
}  // namespace remora::test
