// A real server with a --web port, and a small page.
#pragma once

#include "tests/server/rpc/fixture.h"
#include "tests/server/web/web_client.h"

namespace remora::test {

inline constexpr char kPageText[] = "<!doctype html><title>The page</title>";

v1::WebRequest::Call CallOf(const std::string& method, const std::string& token = "",
                            const std::string& world = "");

// An entry of a token file, for all worlds.
std::string EntryOf(const std::string& secret, const std::string& role,
                    const std::string& more = "", const std::string& kind = "token");

// 127.0.0.1 and the port of a page's address.
std::string LoopbackOf(const std::string& url);

// Throws if the server refuses.
WebClient OpenSocket(const std::string& address, const std::string& ca_file = "");

// Starts a stream and reads the welcome. Without one, the result is the stream's status.
absl::Status Greet(WebClient& socket, const std::string& token = "");

testing::AssertionResult Is(const absl::Status& status, StatusCode code,
                            const std::string& words = "");

class WebTest : public ServerTest {
 protected:
  // On a free port of loopback, unless `arguments` have --web.
  void ServeWeb(Arguments arguments = {});
  [[nodiscard]] WebClient Browser() const { return WebClient(web_, ca_file_); }
  [[nodiscard]] WebClient Open() const { return OpenSocket(web_, ca_file_); }

  std::string page_url_;  // As the server prints it.
  std::string web_;
  std::string ca_file_;
};

}  // namespace remora::test
