#include "client/stream/websocket/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/stream/websocket/system_roots.h"

namespace remora {
namespace {

// Empties this thread's queue of errors, which the host's own use of OpenSSL would trip over.
absl::Status TakeTlsError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return absl::UnavailableError(
      absl::StrCat("TLS failed", reason != nullptr ? ": " : "", reason != nullptr ? reason : ""));
}

// Returns how many there were.
int AddRoots(const std::string& pem, X509_STORE* store) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  int count = 0;
  // One that can't be read must not hide those after it.
  for (size_t left = pem.size() + 1; text && BIO_ctrl_pending(text.get()) < left;) {
    left = BIO_ctrl_pending(text.get());
    X509* root = PEM_read_bio_X509_AUX(text.get(), nullptr, no_password, nullptr);
    if (root != nullptr) count += X509_STORE_add_cert(store, root);
    X509_free(root);
  }
  ERR_clear_error();
  return count;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const TlsTrust>> TlsTrust::Create(const std::string& roots_pem) {
  const auto trust = std::make_shared<TlsTrust>();
  trust->context_.reset(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX* context = trust->context_.get();
  if (context == nullptr) return TakeTlsError();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  const int roots =
      AddRoots(roots_pem.empty() ? ReadSystemRoots() : roots_pem, SSL_CTX_get_cert_store(context));
  if (roots == 0 && !roots_pem.empty()) {
    return absl::InvalidArgumentError("the CA file has no certificate that can be read");
  }
  return trust;
}

absl::StatusOr<TlsSession> TlsSession::Create(const TlsTrust& trust, std::string name) {
  if (name.size() > 1 && name.ends_with('.')) name.pop_back();
  TlsSession tls;
  tls.session_.reset(SSL_new(trust.context_.get()), SSL_free);
  SSL* session = tls.session_.get();
  if (session == nullptr) return TakeTlsError();
  SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_connect_state(session);
  X509_VERIFY_PARAM* check = SSL_get0_param(session);
  X509_VERIFY_PARAM_set_hostflags(check, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // OpenSSL would take an empty name, or one that starts with a dot, to match many.
  if (name.empty() || name.starts_with('.')) {
    return absl::UnavailableError(absl::StrCat("no certificate can be for \"", name, "\""));
  }
  // Only a name is announced (SNI), never an IP address.
  const bool named = X509_VERIFY_PARAM_set1_ip_asc(check, name.c_str()) == 1 ||
                     (X509_VERIFY_PARAM_set1_host(check, name.data(), name.size()) == 1 &&
                      SSL_set_tlsext_host_name(session, name.data()) == 1);
  if (!named || SSL_get_rbio(session) == nullptr || SSL_get_wbio(session) == nullptr) {
    return TakeTlsError();
  }
  tls.name_ = std::move(name);
  return tls;
}

void TlsSession::Feed(std::string_view bytes) {
  BIO_write(SSL_get_rbio(session_.get()), bytes.data(), static_cast<int>(bytes.size()));
}

std::string TlsSession::TakeOutput() {
  BIO* output = SSL_get_wbio(session_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

absl::StatusOr<bool> TlsSession::Handshake() {
  ERR_clear_error();
  const int result = SSL_do_handshake(session_.get());
  if (absl::Status status = Explain(result); !status.ok()) return status;
  return result == 1;
}

absl::StatusOr<size_t> TlsSession::Read(std::span<char> plain) {
  ERR_clear_error();
  size_t bytes = 0;
  const int result = SSL_read_ex(session_.get(), plain.data(), plain.size(), &bytes);
  if (absl::Status status = Explain(result); !status.ok()) return status;
  return bytes;
}

void TlsSession::Write(std::string_view plain) {
  size_t bytes = 0;
  if (SSL_write_ex(session_.get(), plain.data(), plain.size(), &bytes) != 1) ERR_clear_error();
}

absl::Status TlsSession::Explain(int result) const {
  const int error = SSL_get_error(session_.get(), result);
  if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ) return absl::OkStatus();
  if (error == SSL_ERROR_ZERO_RETURN) return absl::AbortedError("the server hung up");
  absl::Status status = TakeTlsError();
  const auto verdict = SSL_get_verify_result(session_.get());
  if (verdict == X509_V_OK) return status;
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return absl::UnavailableError("its certificate is not for " + name_);
  }
  return absl::UnavailableError(
      absl::StrCat("its certificate is not trusted: ", X509_verify_cert_error_string(verdict)));
}

}  // namespace remora
