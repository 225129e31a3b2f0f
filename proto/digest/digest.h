// The cryptographic hashes of the protocol, 32 bytes each.
#pragma once

#include <string>
#include <string_view>

namespace remora {

std::string Sha256(std::string_view bytes);

// The id of an uploaded asset: the first 16 bytes of the hash of its serialised message.
inline std::string AssetIdOf(std::string_view serialised) {
  return Sha256(serialised).substr(0, 16);
}

std::string HmacSha256(std::string_view key, std::string_view bytes);

// From the system's source of randomness.
std::string RandomSecret();

// Takes a time that depends on the lengths alone.
bool EqualInConstantTime(std::string_view a, std::string_view b);

}  // namespace remora
