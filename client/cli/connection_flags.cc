#include "client/cli/connection_flags.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "client/client_impl.h"
#include "proto/wording/wrong_kind.h"

namespace remora::cli {

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path);
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return absl::InvalidArgumentError(path + " is a folder");
  }
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

absl::StatusOr<std::string> ReadSecretFile(const std::string& path) {
  const absl::StatusOr<std::string> file = ReadTextFile(path);
  if (!file.ok()) return file.status();
  std::string text(absl::StripAsciiWhitespace(absl::StripPrefix(*file, "\xEF\xBB\xBF")));
  if (text.empty() || !std::ranges::all_of(text, absl::ascii_isgraph)) {
    absl::Status status = NameWrongKind(path, *file, FileKind::kSecret);
    if (!status.ok()) return status;
  }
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

absl::Status ConnectionFlags::Fill(const std::string& address, std::string& token,
                                   RemoraClientOptions& options) const {
  if (!token_file_.empty()) {
    absl::StatusOr<std::string> text = ReadSecretFile(token_file_);
    if (!text.ok()) return text.status();
    token = *std::move(text);
    options.token = token.c_str();
  }
  options.address = address.c_str();
  options.world = world_.c_str();
  options.ca_file = ca_file_.c_str();
  options.server_name = server_name_.c_str();
  options.tls = tls_;
  return absl::OkStatus();
}

absl::StatusOr<ConnectionOptions> ConnectionFlags::Options(const std::string& address) const {
  std::string token;
  RemoraClientOptions options;
  if (absl::Status status = Fill(address, token, options); !status.ok()) return status;
  return ServerOptions(options);
}

absl::StatusOr<Client> ConnectionFlags::OpenClient(const std::string& address,
                                                   RemoraClientOptions options) const {
  std::string token;
  if (absl::Status status = Fill(address, token, options); !status.ok()) return status;
  return ToAbsl(Client::Open(options));
}

}  // namespace remora::cli
