// A server's TLS certificate and key, which follow their files.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <grpcpp/security/server_credentials.h>

#include "absl/status/statusor.h"
#include "server/rpc/settling.h"

struct ssl_ctx_st;

namespace remora {

class Certificate {
 public:
  Certificate(std::filesystem::path chain_file, std::filesystem::path key_file);

  // Reads the files, once before credentials() and then now and again; true if they have changed.
  // After an error the last good pair stays, and the same error is not reported twice in a row.
  absl::StatusOr<bool> Refresh(StreamTime now);

  // For one port. Each new connection gets the newest good pair, and open ones are left alone.
  // This object must outlive the port.
  [[nodiscard]] std::shared_ptr<grpc::ServerCredentials> credentials();

  // OpenSSL's context with the newest good pair, for a connection that gRPC does not serve.
  [[nodiscard]] std::shared_ptr<ssl_ctx_st> context();

 private:
  struct Pem {
    std::string chain;
    std::string key;
    bool operator==(const Pem&) const = default;
  };
  class Credentials;

  [[nodiscard]] absl::StatusOr<Pem> Read() const;
  [[nodiscard]] absl::StatusOr<std::shared_ptr<ssl_ctx_st>> Load(const Pem& pem) const;

  const std::filesystem::path chain_file_;
  const std::filesystem::path key_file_;
  Settling<absl::StatusOr<Pem>> files_;
  bool started_ = false;

  std::mutex mutex_;
  std::optional<Pem> renewed_;  // Until gRPC has taken it.
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace remora
