#include "tests/server/uptime/running_server.h"

#include <random>

#include "client/edit/upload.h"
#include "server/host/log.h"

namespace remora::test {

RunningServerTest::RunningServerTest() {
  ConfigureLog(LogFormat::kPlain, Severity::kWarning);
  options_.listen = "127.0.0.1:0";
  options_.host.defaults.scene = box_;
  options_.host.defaults.cells = 4096;
  options_.worlds = {options_.host.defaults};
}

void RunningServerTest::RunServer() {
  running_ = Server::Start(options_, device_).value();
  outcome_ = std::async(std::launch::async, [this] { return running_->Run(stop_); });
}

std::shared_ptr<Connection> RunningServerTest::Dial(const std::string& token) const {
  return Connection::Create(To(running_->address(), "", token)).value();
}

v1::SceneRequest RunningServerTest::LargeDownload(Connection& connection) {
  v1::Asset noise;
  noise.mutable_image()->set_width(512);
  noise.mutable_image()->set_height(512);
  std::string& texels = *noise.mutable_image()->mutable_rgba();
  std::minstd_rand random;
  while (texels.size() < size_t{4} * 512 * 512) texels += static_cast<char>(random() >> 8);
  OutgoingAsset asset(noise);
  CallRunner caller(connection);
  EXPECT_TRUE(WaitUntil([&] { return UploadAssets(caller, {&asset, 1}, kPatience).ok(); }));
  v1::SceneRequest request;
  for (int i = 0; i < 1000; ++i) request.add_asset_ids(asset.id());
  return request;
}

std::unique_ptr<Call> Begin(Connection& connection, const char* method,
                            const google::protobuf::MessageLite& first) {
  std::unique_ptr<Call> call = connection.Start(method, kPatience);
  call->Write(first);
  return call;
}

v1::PushRequest LargeOffer() {
  v1::PushRequest request;
  v1::SceneFile& file = *request.mutable_offer()->add_files();
  file.set_path("large.glb");
  file.set_size(16 << 20);
  file.set_sha256(std::string(32, 'h'));
  return request;
}

v1::SceneChunk FirstChunk() {
  v1::SceneChunk chunk;
  chunk.set_asset_id(std::string(16, 'i'));
  chunk.set_size(16 << 20);
  chunk.set_data("x");
  return chunk;
}

}  // namespace remora::test
