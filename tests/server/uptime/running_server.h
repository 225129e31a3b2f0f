// A server in this process, whose times a test can shorten, and calls that are left half-way.
#pragma once

#include <atomic>
#include <future>

#include "server/rpc/server.h"
#include "tests/server/rpc/fixture.h"

namespace remora::test {

class RunningServerTest : public ServerTest {
 protected:
  RunningServerTest();
  ~RunningServerTest() override { stop_ = true; }

  void RunServer();
  [[nodiscard]] const std::string& running_address() const { return running_->address(); }
  [[nodiscard]] std::string running_page() const { return running_->page_url(); }
  [[nodiscard]] std::shared_ptr<Connection> Dial(const std::string& token = "") const;

  // Uploads an image of about 1 MiB, and returns a request for far more than buffers hold.
  static v1::SceneRequest LargeDownload(Connection& connection);

  SharedDevice device_{Backend::kCpu, "CPU"};
  ServerOptions options_;

 private:
  std::atomic<bool> stop_ = false;
  std::unique_ptr<Server> running_;
  std::future<absl::Status> outcome_;
};

// Starts a call with one message, and leaves it open.
std::unique_ptr<Call> Begin(Connection& connection, const char* method,
                            const google::protobuf::MessageLite& first);

// The start of an upload of 16 MiB.
v1::PushRequest LargeOffer();
v1::SceneChunk FirstChunk();

}  // namespace remora::test
