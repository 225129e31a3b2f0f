// What the port answers to an HTTP request. It has no socket.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/web/guard.h"
#include "server/web/page.h"

namespace remora {

inline constexpr char kSubprotocol[] = "remora.v1";

struct HttpRequest {
  std::string method;
  std::string target;
  // By their names in lower case. The values of a repeated one are joined with commas.
  std::map<std::string, std::string> headers;
};

struct HttpResponse {
  static constexpr int kOpenSocket = 101;

  int status = 0;
  std::vector<std::pair<std::string, std::string>> headers;  // But for those of the connection.
  std::string refusal{};    // The body of an error. It is safe to log.
  std::string_view file{};  // Any other body. It lasts as long as the site.

  [[nodiscard]] std::string_view body() const { return refusal.empty() ? file : refusal; }
};

// An error, as plain text.
HttpResponse HttpRefusal(int status, std::string cause);

// Immutable.
class Site {
 public:
  Site(Guard guard, Page page) : guard_(std::move(guard)), page_(std::move(page)) {}

  [[nodiscard]] const Guard& guard() const { return guard_; }

  // The answer to HEAD is that to GET, and the caller leaves out its body.
  [[nodiscard]] HttpResponse Answer(const HttpRequest& request) const;

 private:
  Guard guard_;
  Page page_;
};

}  // namespace remora
