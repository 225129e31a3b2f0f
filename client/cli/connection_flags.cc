#include "client/cli/connection_flags.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace remora::cli {

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  std::ifstream file(path);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path);
  std::ostringstream contents;
  contents << file.rdbuf();
  std::string text(absl::StripAsciiWhitespace(absl::StripPrefix(contents.str(), "\xEF\xBB\xBF")));
  if (text.empty()) return absl::InvalidArgumentError(path + " is empty");
  return text;
}

void ConnectionFlags::Declare(Flags& flags) {
  flags.Add("--world", &world_, "The server's world, if not \"default\"").Value("NAME");
  flags.Add("--token-file", &token_file_, "Holds the token, in place of $REMORA_TOKEN")
      .Value("FILE");
  flags.Add("--tls", &tls_, "Connect over TLS, trusting the system's certificates");
  flags.Add("--tls-ca", &ca_file_, "Connect over TLS, trusting these PEM certificates")
      .Value("FILE");
  flags.Add("--tls-name", &server_name_, "Connect over TLS, expecting this name in the certificate")
      .Value("NAME");
}

absl::StatusOr<ConnectionOptions> ConnectionFlags::Options(const std::string& address) const {
  ConnectionOptions options;
  options.address = address;
  options.world = world_;
  options.tls = tls_ || !ca_file_.empty() || !server_name_.empty();
  options.server_name = server_name_;
  if (!token_file_.empty()) {
    absl::StatusOr<std::string> token = ReadTextFile(token_file_);
    if (!token.ok()) return token.status();
    options.token = *std::move(token);
  } else if (const char* token = std::getenv("REMORA_TOKEN")) {
    options.token = std::string(absl::StripAsciiWhitespace(token));
  }
  if (!ca_file_.empty()) {
    absl::StatusOr<std::string> certificates = ReadTextFile(ca_file_);
    if (!certificates.ok()) return certificates.status();
    options.root_certificates_pem = *certificates + "\n";
  }
  return options;
}

}  // namespace remora::cli
