#include "client/stream/websocket/diagnosis.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/wording/printable.h"

namespace remora {
namespace {

constexpr size_t kMaxQuotedBytes = 600;

// gRPC starts with a frame of settings: a short length in three bytes, and the type 4.
bool IsHttp2(std::string_view greeting) {
  return greeting.size() >= 4 && greeting[0] == 0 && greeting[3] == 4;
}

bool IsTlsAlert(std::string_view greeting) { return greeting.starts_with("\x15\x03"); }

}  // namespace

std::string ExplainFailure(const absl::Status& failure, TlsStage stage, std::string_view greeting) {
  if (IsHttp2(greeting)) {
    return absl::StrCat("that is a gRPC port", stage == TlsStage::kHandshake ? " without TLS" : "",
                        ", and this library needs the server's --web port");
  }
  if (stage == TlsStage::kHandshake && greeting.starts_with("HTTP/")) return "it does not use TLS";
  if (stage == TlsStage::kNone && IsTlsAlert(greeting)) return "it needs TLS";
  if (!absl::IsAborted(failure) || !greeting.empty()) return std::string(failure.message());
  // A full server hangs up on all, one with TLS on a client without, and gRPC on one without
  // HTTP/2.
  const char* causes = stage == TlsStage::kNone        ? "is it full, does it need TLS, or "
                       : stage == TlsStage::kHandshake ? "is it full, is it without TLS, or "
                                                       : "";
  return absl::StrCat(failure.message(), "; ", causes,
                      "is that its gRPC port and not its --web port?");
}

std::string ExplainRefusal(unsigned status, const std::string& text) {
  const std::string words =
      Printable(std::string(absl::StripAsciiWhitespace(text)).substr(0, kMaxQuotedBytes));
  return absl::StrCat("it answered HTTP ", status, words.empty() ? "" : ": ", words,
                      status == 200 || status == 404 ? "; is that the server's --web port?" : "");
}

}  // namespace remora
