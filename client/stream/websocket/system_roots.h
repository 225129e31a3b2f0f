// The authorities that the system trusts. A static OpenSSL does not know where they are.
#pragma once

#include <string>

namespace remora {

// In PEM: the file that SSL_CERT_FILE names, or else the bundle of a Linux distribution or the
// store of Windows. Empty if there are none.
std::string ReadSystemRoots();

}  // namespace remora
