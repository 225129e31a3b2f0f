#include "proto/digest/digest.h"

#include <cstdlib>

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

namespace remora {

std::string Sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

std::string HmacSha256(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
           reinterpret_cast<unsigned char*>(digest.data()), nullptr) == nullptr) {
    std::abort();  // Going on would make zeros a valid signature.
  }
  return digest;
}

std::string RandomSecret() {
  std::string secret(SHA256_DIGEST_LENGTH, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(secret.data()), SHA256_DIGEST_LENGTH) != 1) {
    std::abort();  // Going on would make zeros the secret.
  }
  return secret;
}

bool EqualInConstantTime(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace remora
