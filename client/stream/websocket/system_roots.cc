#include "client/stream/websocket/system_roots.h"

#ifdef _WIN32
#include <windows.h>
// It needs the one above.
#include <wincrypt.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string_view>
#include <vector>

namespace remora {
namespace {

std::string ReadBundle(const char* path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

#ifdef _WIN32

// The store also has authorities that are trusted only for other things, such as signing programs.
bool VouchesForServers(const CERT_CONTEXT* certificate) {
  DWORD bytes = 0;
  if (!CertGetEnhancedKeyUsage(certificate, 0, nullptr, &bytes)) return false;
  std::vector<char> buffer(bytes);
  auto* usage = reinterpret_cast<CERT_ENHKEY_USAGE*>(buffer.data());
  if (!CertGetEnhancedKeyUsage(certificate, 0, usage, &bytes)) return false;
  // An empty list means every use or none, and the last error tells which.
  if (usage->cUsageIdentifier == 0) return GetLastError() == static_cast<DWORD>(CRYPT_E_NOT_FOUND);
  return std::any_of(usage->rgpszUsageIdentifier,
                     usage->rgpszUsageIdentifier + usage->cUsageIdentifier,
                     [](std::string_view use) { return use == szOID_PKIX_KP_SERVER_AUTH; });
}

std::string PemOf(const CERT_CONTEXT& certificate) {
  DWORD size = 0;
  const auto encode = [&](char* text) {
    return CryptBinaryToStringA(certificate.pbCertEncoded, certificate.cbCertEncoded,
                                CRYPT_STRING_BASE64HEADER, text, &size);
  };
  if (!encode(nullptr)) return "";
  std::string pem(size, '\0');
  return encode(pem.data()) ? pem.substr(0, size) : "";
}

std::string ReadUsualRoots() {
  const HCERTSTORE store = CertOpenSystemStoreA(0, "ROOT");
  if (store == nullptr) return "";
  std::string pem;
  for (const CERT_CONTEXT* root = CertEnumCertificatesInStore(store, nullptr); root != nullptr;
       root = CertEnumCertificatesInStore(store, root)) {
    if (VouchesForServers(root)) pem += PemOf(*root);
  }
  CertCloseStore(store, 0);
  return pem;
}

#else

std::string ReadUsualRoots() {
  for (const char* path : {
           "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch, SteamOS
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, RHEL
           "/etc/ssl/ca-bundle.pem",                             // openSUSE
           "/etc/ssl/cert.pem",                                  // Alpine
       }) {
    if (std::string pem = ReadBundle(path); !pem.empty()) return pem;
  }
  return "";
}

#endif

}  // namespace

std::string ReadSystemRoots() {
  const char* path = std::getenv("SSL_CERT_FILE");
  return path != nullptr && *path != '\0' ? ReadBundle(path) : ReadUsualRoots();
}

}  // namespace remora
