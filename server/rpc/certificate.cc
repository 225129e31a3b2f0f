#include "server/rpc/certificate.h"

#include <utility>

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "absl/strings/str_cat.h"
#include "server/rpc/endpoint.h"

// The releases that have this header also have ServerCredentials take the C API's credentials.
#if __has_include(<grpc/passive_listener.h>)
#include <grpc/credentials.h>
#define REMORA_NO_C_CREDENTIALS nullptr
#else
#define REMORA_NO_C_CREDENTIALS
#endif

namespace remora {
namespace {

// The files must stand still for this long. Shorter reports an error for a renewal that is between
// its two files; longer delays the new certificate.
constexpr double kCertificateSettleS = 0.5;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> ReaderOf(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree};
}

int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

bool UseChain(SSL_CTX* context, const std::string& pem) {
  const Owned<BIO> reader = ReaderOf(pem);
  for (bool first = true;; first = false) {
    const Owned<X509> next(PEM_read_bio_X509(reader.get(), nullptr, NoPassword, nullptr),
                           X509_free);
    // Any other end is a certificate that was cut short.
    if (!next) return !first && ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    if (first ? SSL_CTX_use_certificate(context, next.get()) != 1
              : SSL_CTX_add1_chain_cert(context, next.get()) != 1) {
      return false;
    }
  }
}

bool UseKey(SSL_CTX* context, const std::string& pem) {
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(ReaderOf(pem).get(), nullptr, NoPassword, nullptr), EVP_PKEY_free);
  return key && SSL_CTX_use_PrivateKey(context, key.get()) == 1 &&
         SSL_CTX_check_private_key(context) == 1;
}

}  // namespace

// gRPC's own file watcher drops the last good pair when a file is missing, and tells no one of a
// bad one. Only its C API can ask us instead, which it does before each handshake.
class Certificate::Credentials final : public grpc::ServerCredentials {
 public:
  explicit Credentials(Certificate& certificate)
      : ServerCredentials(REMORA_NO_C_CREDENTIALS), certificate_(certificate) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE, Fetch, &certificate_));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status Fetch(
      void* data, grpc_ssl_server_certificate_config** config) {
    auto& certificate = *static_cast<Certificate*>(data);
    const std::lock_guard lock(certificate.mutex_);
    const std::optional<Pem> pem = std::exchange(certificate.renewed_, std::nullopt);
    if (!pem) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{pem->key.c_str(), pem->chain.c_str()};
    // gRPC asserts that there are roots for clients' certificates, though it asks for none.
    *config = grpc_ssl_server_certificate_config_create(pem->chain.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  Certificate& certificate_;
};

Certificate::Certificate(std::filesystem::path chain_file, std::filesystem::path key_file)
    : chain_file_(std::move(chain_file)), key_file_(std::move(key_file)) {}

absl::StatusOr<bool> Certificate::Refresh(StreamTime now) {
  const absl::StatusOr<Pem> pem = Read();
  const double wait_s = std::exchange(started_, true) ? kCertificateSettleS : 0;
  if (!files_.Settles(pem, now, wait_s)) return false;
  if (!pem.ok()) return pem.status();
  const absl::StatusOr<std::shared_ptr<SSL_CTX>> context = Load(*pem);
  if (!context.ok()) return context.status();
  const std::lock_guard lock(mutex_);
  renewed_ = *pem;
  context_ = *context;
  return true;
}

std::shared_ptr<grpc::ServerCredentials> Certificate::credentials() {
  return std::make_shared<Credentials>(*this);
}

std::shared_ptr<SSL_CTX> Certificate::context() {
  const std::lock_guard lock(mutex_);
  return context_;
}

absl::StatusOr<Certificate::Pem> Certificate::Read() const {
  const absl::StatusOr<std::string> chain = ReadSettingsFile(chain_file_);
  if (!chain.ok()) return chain.status();
  const absl::StatusOr<std::string> key = ReadSettingsFile(key_file_);
  if (!key.ok()) return key.status();
  return Pem{*chain, *key};
}

// It checks the text that was read, since the files may have changed again.
absl::StatusOr<std::shared_ptr<SSL_CTX>> Certificate::Load(const Pem& pem) const {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) return absl::ResourceExhaustedError("OpenSSL has no memory for a certificate");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  const bool has_chain = UseChain(context.get(), pem.chain);
  const bool has_key = has_chain && UseKey(context.get(), pem.key);
  ERR_clear_error();
  if (has_key) return context;
  return absl::InvalidArgumentError(
      has_chain ? absl::StrCat(key_file_.string(), " is not the unencrypted PEM key of ",
                               chain_file_.string())
                : chain_file_.string() + " holds no usable PEM certificate");
}

}  // namespace remora
