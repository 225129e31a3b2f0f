// The streams here were made by meshoptimizer 1.3's encoder, and the colours by its decoder.
#include "server/scene/gltf/meshopt.h"

#include <gmock/gmock.h>

#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace remora::test {
namespace {

using testing::ElementsAre;

// Two blocks, which use every control mode.
constexpr const char* kVersion1 =
    "oaUHuqgAAAAAAAECAQECAgEBAgIBAQICAQECAgEBAgIBAQICAQECAgEBAgIBAQICAQECAgEBAgIBAQICAQECAgEBAgIB"
    "AQIClaqq6gAAgIiIioqqqqrq7gQEBEJCQkRCRERERERERGREZGRkZGRmZGZmZmZmZmaGZoaGhoaGiIaIiIiIiIiIqIio"
    "qKioqKqoqqqqqqqqqsqqysrKysrMyszMzMzMzMzszOzs7Ozs7uzu7u7u7u7u/u7+/hAQEBAOEA4QDhAQEA4QEBAQEBAA"
    "b29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29v"
    "b29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29v"
    "b29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29v"
    "b29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vb29vVVVVVQqKoqKoqKoqioqioqioqiqK"
    "iqKiqKiqKoqKoqKoqKoqioqioqioqiqKiqKiqKiqKoqKoqKoqKoqioqioqioqioRERERAgBXAwBYVwMAWFcDAFhXAwBY"
    "VwMAWFcDAFhXAwBYVxERERECAAMDAAQDAwAEAwMABAMDAAQDAwAEAwMABAMDAAQDAJ6i5qJvouaifqHipmKv4qZinqHi"
    "pmKu46ZivuGiZqLuo2ainuGiZqLuo2ai/qJhpuKuY6binqJhpuKuY6bivmKh5qJuoueinmKh5qJuoueifqLmoWKu4qdi"
    "nqLmoWKu4qdivuKmYaLuomajnuKmYaLuomaj/qJmoeKuYqbjnqJmouGuYqbjvmKm4qFuouain2Km4qFuouaif6LmomGu"
    "4qZin6Lmom6h4qZiv+KmYq7homain+KmYq7homai/qNmou6hYqbinqNmou6iYabivmOm4q5ioeainmOm4q5ioeaifqLn"
    "om6i4aZinqLnom6i4aZivuKnYq7ipmGinuKnYgAQAAAwAAgHrVe6qgABAQICEBAQEBAQEBASEBAQEhBvb29vb29vb29v"
    "b29vbwGKiqKgAAMAWFcAAwAEA67ipmGi/qJmo+6iZqHiAAAAAAAABwAAABQFAAAAAAUAAAAAAEIA";

std::string FromBase64(const char* text) {
  std::string bytes;
  EXPECT_TRUE(absl::Base64Unescape(text, &bytes));
  return bytes;
}

// Empty if it is refused.
template <typename T>
std::vector<T> Decode(const std::string& packed, int count, int stride,
                      const char* filter = "NONE") {
  const gltf::JsonTree tree = gltf::Json::Parse(
      absl::StrFormat(R"({"mode": "ATTRIBUTES", "count": %d, "byteStride": %d, "filter": "%s"})",
                      count, stride, filter),
      {});
  try {
    const std::string bytes = gltf::DecodeMeshopt(gltf::Json(tree), packed, [](uint64_t) {});
    std::vector<T> values(bytes.size() / sizeof(T));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  } catch (const gltf::Error&) {
    return {};
  }
}

TEST(Meshopt, DecodesVersion1) {
  std::vector<uint32_t> expected;
  for (uint32_t i = 0; i < 270; ++i) {
    expected.insert(expected.end(), {i >> 3 | (i * i >> 6 & 255) << 8 | 7 << 16,
                                     (i * 200 & 65535) | (i % 32 == 0 ? 1300 : 1000) << 16,
                                     i * 2654435761u >> 24 << 12, i == 100 ? 9u : 5u});
  }
  EXPECT_EQ(Decode<uint32_t>(FromBase64(kVersion1), 270, 16), expected);
}

// Written out from the specification: whole bytes of deltas, padding, the baseline and the mode.
TEST(Meshopt, ADeltaOfTwoBytesCarries) {
  const std::string packed = std::string("\xa1\xab\x02\x03") + std::string(19, '\0') +
                             std::string("\xff\x00\x07\x00\x01", 5);
  EXPECT_THAT(Decode<uint16_t>(packed, 2, 4), ElementsAre(256, 7, 254, 7));
}

TEST(Meshopt, DecodesColors) {
  EXPECT_THAT(Decode<uint8_t>(FromBase64("of8AHBIAaQwAFDgAHR8AAAAAAAAAAAAAAAAAAAAAAAAAEB/xPwA="), 3,
                              4, "COLOR"),
              ElementsAre(251, 4, 0, 255, 53, 101, 231, 130, 0, 251, 130, 0));
  EXPECT_THAT(
      Decode<uint16_t>(
          FromBase64("of//AMvKAAYEANDNABkEAGdkAAQOAAIAAAUHAAAAAAAAAAAAAAAAAAAABP8HAfz/DwAA"), 3, 8,
          "COLOR"),
      ElementsAre(65519, 16, 0, 65535, 13123, 26230, 58990, 32776, 0, 65519, 32776, 0));
}

TEST(Meshopt, RefusesAStreamOfAnotherLengthAndSurvivesAnyDamage) {
  const std::string good = FromBase64(kVersion1);
  int refused = 0;
  for (size_t at = 0; at < good.size(); ++at) {
    EXPECT_TRUE(Decode<uint8_t>(good.substr(0, at), 270, 16).empty()) << at;
    std::string damaged = good;
    damaged[at] = static_cast<char>(~damaged[at]);
    refused += Decode<uint8_t>(damaged, 270, 16).empty() ? 1 : 0;
  }
  EXPECT_GT(refused, 100);
  EXPECT_TRUE(Decode<uint8_t>(good, 1 << 30, 16).empty());
  EXPECT_TRUE(Decode<uint8_t>(good, 270, 16, "COLOR").empty());
}

}  // namespace
}  // namespace remora::test
