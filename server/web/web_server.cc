#include "server/web/web_server.h"

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>

#include "absl/strings/str_cat.h"
#include "server/host/log.h"
#include "server/web/connection.h"

namespace remora {
namespace {

namespace asio = boost::asio;

// They serve all connections. With fewer, one client's large message holds up the others; more
// only take cores from the worlds.
constexpr unsigned kFewestWebThreads = 2;
constexpr unsigned kMostWebThreads = 8;

// No connection may take the server down.
void Survive(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    Log(Severity::kError, "", absl::StrCat("a web connection has failed: ", error.what()));
  }
}

class ThreadedWebServer final : public WebServer {
 public:
  ThreadedWebServer(Site site, WebHost host) : port_{std::move(site), std::move(host)} {}

  ~ThreadedWebServer() override {
    BeginStop({});
    AwaitStop();
  }

  void StartThreads() {
    const unsigned count =
        std::clamp(std::thread::hardware_concurrency() / 4, kFewestWebThreads, kMostWebThreads);
    while (threads_.size() < count) threads_.emplace_back([this] { Work(); });
  }

  void Serve(int socket, const std::string& peer) override {
    Survive([&] { ServeConnection(port_, asio::make_strand(context_), socket, peer); });
  }

  [[nodiscard]] std::string PageUrl(const std::string& reached,
                                    const std::string& own_host) const override {
    return port_.site.guard().PageUrl(reached, own_host);
  }

  void BeginStop(std::chrono::milliseconds grace) override {
    port_.connections.ForEach([end = StreamClock::now() + grace](const auto& stop) { stop(end); });
    work_.reset();
  }

  void AwaitStop() override {
    for (std::thread& thread : std::exchange(threads_, {})) thread.join();
    port_.parser.Finish();
  }

 private:
  void Work() {
    while (!context_.stopped()) Survive([this] { context_.run(); });
  }

  WebPort port_;
  asio::io_context context_;
  asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
  std::vector<std::thread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<WebServer>> WebServer::Start(const WebOptions& options,
                                                            const ListenAddress& address,
                                                            WebHost host) {
  absl::StatusOr<Guard> guard = Guard::Create(options, address, host.tls != nullptr);
  if (!guard.ok()) return guard.status();
  absl::StatusOr<Page> page = ReadPage(options.page.empty() ? DefaultPageFolder() : options.page);
  if (options.page.empty() && absl::IsNotFound(page.status())) {
    Log(Severity::kWarning, "",
        absl::StrCat(page.status().message(), ", so --web serves the WebSocket and no page"));
    page = Page();
  }
  if (!page.ok()) return page.status();
  try {
    auto server = std::make_unique<ThreadedWebServer>(Site(*std::move(guard), *std::move(page)),
                                                      std::move(host));
    server->StartThreads();
    return server;
  } catch (const std::runtime_error& error) {
    return absl::ResourceExhaustedError(absl::StrCat("cannot serve --web: ", error.what()));
  }
}

}  // namespace remora
