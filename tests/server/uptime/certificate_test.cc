// A renewed certificate is served without a restart.
#include "server/rpc/certificate.h"

#include "tests/server/rpc/fixture.h"

namespace remora::test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

class CertificateTest : public ServerTest {
 protected:
  void SetUp() override {
    const auto openssl = FindTool("openssl");
    if (!openssl) GTEST_SKIP() << "needs openssl";
    for (const std::string name : {"old", "new"}) {
      fs::create_directory(folder_ / name);
      ASSERT_EQ(RunProgram({*openssl, "req", "-x509", "-newkey", "ec", "-pkeyopt",
                            "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name, "-addext",
                            "subjectAltName=IP:127.0.0.1", "-keyout", folder_ / (name + "/key"),
                            "-out", folder_ / (name + "/crt")})
                    .status,
                0);
    }
  }

  [[nodiscard]] std::string Pem(const std::string& name) const { return ReadFile(folder_ / name); }

  [[nodiscard]] std::shared_ptr<Connection> Trusting(const std::string& name) const {
    ConnectionOptions options = To(address());
    options.tls = true;
    options.root_certificates_pem = Pem(name + "/crt");
    return Connection::Create(options).value();
  }
  [[nodiscard]] bool Serves(const std::string& name) const { return Greet(*Trusting(name)).ok(); }
};

TEST_F(CertificateTest, ASwapOfLinksIsPickedUpAndStreamsStay) {
  // As in a volume of Kubernetes.
  fs::create_directory_symlink("old", folder_ / "data");
  fs::create_symlink("data/crt", folder_ / "crt");
  fs::create_symlink("data/key", folder_ / "key");
  Serve({box_, "--tls-cert", folder_ / "crt", "--tls-key", folder_ / "key"});
  const auto early = Trusting("old");
  const std::unique_ptr<Call> stream = Greet(*early).value();
  EXPECT_TRUE(Serves("old"));
  EXPECT_FALSE(Serves("new"));

  fs::create_directory_symlink("new", folder_ / "next");
  fs::rename(folder_ / "next", folder_ / "data");
  ASSERT_TRUE(server_->WaitForOutput("reloaded"));
  EXPECT_TRUE(Serves("new"));
  EXPECT_FALSE(Serves("old"));

  folder_.Write("new/key", Pem("old/key"));
  ASSERT_TRUE(server_->WaitForOutput("the last certificate stays"));
  EXPECT_TRUE(Serves("new"));
  server_->Signal(SIGTERM);
  EXPECT_THAT(Drain(*stream).ToString(), HasSubstr("the world has stopped"));
}

TEST_F(CertificateTest, ABadPairIsReportedOnce) {
  Certificate certificate(folder_.Write("crt", Pem("old/crt")),
                          folder_.Write("key", Pem("old/key")));
  StreamTime now = StreamTime() + 1h;
  const auto news = [&] {
    std::vector<std::string> lines;
    for (int second = 0; second < 5; ++second) {
      const absl::StatusOr<bool> changed = certificate.Refresh(now += 1s);
      if (changed.value_or(true)) lines.push_back(changed.status().ToString());
    }
    return lines;
  };
  const auto only = [](const char* text) { return testing::ElementsAre(HasSubstr(text)); };
  EXPECT_THAT(news(), only("OK"));
  folder_.Write("crt", Pem("new/crt"));
  EXPECT_THAT(news(), only("is not the unencrypted PEM key"));
  fs::remove(folder_ / "key");
  EXPECT_THAT(news(), only("cannot read"));
  folder_.Write("key", Pem("new/key"));
  folder_.Write("crt", Pem("new/crt") + Pem("old/crt").substr(0, 200));
  EXPECT_THAT(news(), only("no usable PEM certificate"));
  folder_.Write("crt", Pem("new/crt") + Pem("old/crt"));
  EXPECT_THAT(news(), only("OK"));
}

}  // namespace
}  // namespace remora::test
