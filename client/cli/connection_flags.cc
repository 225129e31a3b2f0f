#include "client/cli/connection_flags.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "client/client_impl.h"

namespace remora::cli {

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  std::ifstream file(path);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path);
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return absl::InvalidArgumentError(path + " is a folder");
  }
  std::ostringstream contents;
  contents << file.rdbuf();
  std::string text(absl::StripAsciiWhitespace(absl::StripPrefix(contents.str(), "\xEF\xBB\xBF")));
  if (text.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(path + " is not text in UTF-8");
  }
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
  const absl::StatusOr<std::string> token = token_file_.empty() ? "" : ReadTextFile(token_file_);
  if (!token.ok()) return token.status();
  return ServerOptions({.address = address.c_str(),
                        .world = world_.c_str(),
                        .token = token->empty() ? nullptr : token->c_str(),
                        .ca_file = ca_file_.c_str(),
                        .server_name = server_name_.c_str(),
                        .tls = tls_});
}

}  // namespace remora::cli
