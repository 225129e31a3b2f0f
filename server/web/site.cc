#include "server/web/site.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/wording/uri_escapes.h"

namespace remora {
namespace {

// The page can reach no other host, and no other page can frame it. It decodes with WebAssembly,
// and makes its own pictures.
constexpr char kContentPolicy[] =
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self'; "
    "img-src 'self' blob: data:; connect-src 'self' blob: data:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

HttpResponse Respond(int status) {
  return {status,
          {{"Content-Security-Policy", kContentPolicy},
           {"Referrer-Policy", "no-referrer"},
           {"X-Content-Type-Options", "nosniff"},
           {"Cross-Origin-Resource-Policy", "same-origin"},
           {"Cache-Control", "no-cache"}}};
}

std::optional<std::string> HeaderOf(const HttpRequest& request, const char* name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::nullopt : std::optional(found->second);
}

// The items of a header that is a list.
std::vector<std::string> ItemsOf(const HttpRequest& request, const char* name) {
  std::vector<std::string> items = absl::StrSplit(HeaderOf(request, name).value_or(""), ',');
  for (std::string& item : items) std::erase_if(item, absl::ascii_isblank);
  return items;
}

bool AcceptsGzip(const HttpRequest& request) {
  return std::ranges::any_of(ItemsOf(request, "accept-encoding"), [](const std::string& item) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(absl::AsciiStrToLower(item), ";q=");
    double weight = 0;
    return parts.first == "gzip" &&
           (parts.second.empty() || (absl::SimpleAtod(parts.second, &weight) && weight > 0));
  });
}

HttpResponse OfferSocket(const HttpRequest& request) {
  const std::vector<std::string> offered = ItemsOf(request, "sec-websocket-protocol");
  if (request.method != "GET" || std::ranges::count(offered, kSubprotocol) == 0 ||
      !absl::EqualsIgnoreCase(HeaderOf(request, "upgrade").value_or(""), "websocket")) {
    return HttpRefusal(400, absl::StrCat("this is a WebSocket, with the subprotocol ", kSubprotocol,
                                         "; a proxy must pass on the header Upgrade"));
  }
  return {HttpResponse::kOpenSocket, {}};
}

HttpResponse SendFile(const HttpRequest& request, const PageFile& file) {
  const bool gzip = !file.gzipped.empty() && AcceptsGzip(request);
  const std::string tag = absl::StrCat("\"", file.hash, gzip ? "-gzip" : "", "\"");
  const bool held = std::ranges::any_of(ItemsOf(request, "if-none-match"), [&](const auto& item) {
    return item == tag || item == "W/" + tag || item == "*";
  });
  HttpResponse response = Respond(held ? 304 : 200);
  response.headers.emplace_back("ETag", tag);
  response.headers.emplace_back("Vary", "Accept-Encoding");
  if (held) return response;
  response.headers.emplace_back("Content-Type", file.type);
  if (gzip) response.headers.emplace_back("Content-Encoding", "gzip");
  response.file = gzip ? file.gzipped : file.bytes;
  return response;
}

}  // namespace

HttpResponse HttpRefusal(int status, std::string cause) {
  HttpResponse response = Respond(status);
  response.headers.emplace_back("Content-Type", "text/plain; charset=utf-8");
  response.refusal = std::move(cause);
  return response;
}

HttpResponse Site::Answer(const HttpRequest& request) const {
  const absl::Status allowed =
      guard_.Check(HeaderOf(request, "host").value_or(""), HeaderOf(request, "origin"));
  if (!allowed.ok()) {
    return HttpRefusal(absl::IsPermissionDenied(allowed) ? 403 : 400,
                       std::string(allowed.message()));
  }
  if (request.method != "GET" && request.method != "HEAD") {
    HttpResponse response = HttpRefusal(405, "the server takes only GET and HEAD");
    response.headers.emplace_back("Allow", "GET, HEAD");
    return response;
  }
  const std::string path = request.target.substr(0, request.target.find('?'));
  if (!path.starts_with('/')) return HttpRefusal(400, "a request's path must start with a slash");

  // A proxy may take off the prefix of the public address, or leave it on.
  const std::string& prefix = guard_.prefix();
  const std::string name = UnescapeUri(path.substr(path.starts_with(prefix) ? prefix.size() : 1));
  if (name == "ws") return OfferSocket(request);
  if (const auto file = page_.find(name.empty() ? kPageIndex : name); file != page_.end()) {
    return SendFile(request, file->second);
  }
  if (path + "/" == prefix) {  // The page finds its files from an address that ends with a slash.
    HttpResponse response = Respond(307);
    response.headers.emplace_back("Location", prefix);
    return response;
  }
  return HttpRefusal(404, page_.empty()
                              ? "this server was installed without its page, and has only "
                                "the WebSocket; --web-page names a folder with one"
                              : "the page has no such file");
}

}  // namespace remora
