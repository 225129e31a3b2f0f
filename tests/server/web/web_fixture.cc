#include "tests/server/web/web_fixture.h"

#include <algorithm>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "tests/server/uptime/sockets.h"

namespace remora::test {

v1::WebRequest::Call CallOf(const std::string& method, const std::string& token,
                            const std::string& world) {
  v1::WebRequest::Call call;
  call.set_method(method);
  call.set_token(token);
  call.set_world(world);
  return call;
}

std::string EntryOf(const std::string& secret, const std::string& role, const std::string& more,
                    const std::string& kind) {
  return absl::StrCat("[[", kind, "]]\nsecret = '", secret, "'\nrole = '", role,
                      "'\nworlds = ['*']\n", more, "\n");
}

std::string LoopbackOf(const std::string& url) {
  return absl::StrCat("127.0.0.1:", std::stoi(url.substr(url.rfind(':') + 1)));
}

WebClient OpenSocket(const std::string& address, const std::string& ca_file) {
  WebClient socket(address, ca_file);
  if (socket.Upgrade().status != 101) throw std::runtime_error("the server refused the socket");
  return socket;
}

absl::Status Greet(WebClient& socket, const std::string& token) {
  socket.Begin(CallOf("Subscribe", token));
  v1::ClientMessage hello;
  hello.mutable_hello()->set_brick_format(3);
  socket.Write(hello);
  v1::ServerMessage first;
  if (!socket.Read(&first)) return socket.Finish();
  return first.has_welcome() ? absl::OkStatus() : absl::UnknownError("no welcome");
}

testing::AssertionResult Is(const absl::Status& status, StatusCode code, const std::string& words) {
  if (status.code() == code && std::string(status.message()).find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status;
}

void WebTest::ServeWeb(Arguments arguments) {
  // With --web-url, the server does not print the port that it picked.
  const bool hidden = std::ranges::count(arguments, "--web-url") > 0;
  web_ = hidden ? Socket::Listen().address() : "127.0.0.1:0";
  if (std::ranges::count(arguments, "--web") == 0) {
    arguments.insert(arguments.end(), {"--web", web_});
  }
  folder_.Write("page/index.html", kPageText);
  arguments.insert(arguments.end(), {box_, "--web-page", folder_ / "page", "--log-level", "debug"});
  Serve(arguments);
  const std::string out = server_->out();
  const size_t url = out.find("\npage on ") + 9;
  page_url_ = out.substr(url, out.find('\n', url) - url);
  if (!hidden) web_ = LoopbackOf(page_url_);
}

}  // namespace remora::test
