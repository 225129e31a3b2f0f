// The only file of the client that compiles Beast.
#include "client/stream/websocket/web_socket.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <stdexcept>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "absl/strings/str_cat.h"
#include "client/stream/carrier.h"
#include "client/stream/websocket/diagnosis.h"
#include "client/stream/websocket/tcp_link.h"

namespace remora {

// NOLINTBEGIN(readability-identifier-naming): Beast finds these by their names.
void beast_close_socket(TcpLink& link) { link.Close(); }

template <typename Handler>
void async_teardown(boost::beast::role_type /*role*/, TcpLink& link, Handler&& handler) {
  link.Close();
  boost::asio::post(link.get_executor(), [kept = std::forward<Handler>(handler)]() mutable {
    kept(boost::system::error_code());
  });
}
// NOLINTEND(readability-identifier-naming)

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using boost::system::error_code;

constexpr char kServiceProtocol[] = "remora.v1";

// Of one read or write. A ping follows as many written bytes, so that the server shows signs of
// life while a slow link carries an upload. Larger needs a faster link for that; smaller costs
// time.
constexpr size_t kPartBytes = 32 << 10;

// Handlers between two looks at the clock. More let a flood of frames delay a cancellation; fewer
// may leave a close that has arrived unseen.
constexpr int kHandlersInARow = 64;

// For the header Host. With no header Origin, this is all that the server checks.
std::string AuthorityOf(const WebRoute& route) {
  const bool ipv6 = route.name.find(':') != std::string::npos;
  return absl::StrCat(ipv6 ? "[" : "", route.name, ipv6 ? "]:" : ":",
                      SplitAddress(route.address).port);
}

// One connection, from its handshake to its failure.
class FrameStream {
 public:
  FrameStream(asio::io_context& context, const WebRoute& route, std::deque<SocketEvent>& events)
      : route_(route), events_(events), socket_(context, route, [this] { Upgrade(); }) {}

  [[nodiscard]] bool writing() const { return !outbox_.empty(); }

  void Queue(bool text, std::string bytes) {
    outbox_.push_back({text, std::move(bytes)});
    WriteNext();
  }

  // One message at a time, and only when asked.
  void ReadNext() {
    if (phase_ != Phase::kOpen || std::exchange(reading_, true)) return;
    socket_.async_read_some(asio::buffer(part_), Then(&FrameStream::OnRead));
  }

  // Does what the time asks for, and returns when that is next the case.
  StreamTime Advance(StreamTime now) {
    if (phase_ == Phase::kOpen) return WatchSilence(now);
    const StreamTime next = link().Advance(now);
    const StreamTime limit = SecondsAfter(heard_at_, route_.times.open_s);
    if (!link().failure().ok()) FailToOpen(link().failure());
    if (now >= limit) FailToOpen(absl::UnavailableError("it did not answer in time"));
    return std::min(next, limit);
  }

  void Close() {
    phase_ = Phase::kClosed;
    link().Close();
  }

 private:
  enum class Phase : uint8_t { kLinking, kUpgrading, kOpen, kClosed };
  struct Message {
    bool text;
    std::string bytes;
    size_t written = 0;
  };

  TcpLink& link() { return socket_.next_layer(); }

  TcpLink::Done Then(void (FrameStream::*next)(size_t bytes)) {
    return [this, next](const error_code& error, size_t bytes) {
      if (phase_ == Phase::kClosed) return;
      error ? Break(error) : (this->*next)(bytes);
    };
  }

  void Upgrade() {
    if (phase_ == Phase::kClosed) return;
    phase_ = Phase::kUpgrading;
    socket_.set_option(websocket::stream_base::decorator([](websocket::request_type& request) {
      request.set(http::field::user_agent, "remora");
      request.set(http::field::sec_websocket_protocol, kServiceProtocol);
    }));
    socket_.read_message_max(kMaxReceivedBytes);
    socket_.auto_fragment(false);
    socket_.write_buffer_bytes(kPartBytes);
    socket_.async_handshake(answer_, AuthorityOf(route_), "/ws",
                            [this](const error_code& error) { OnUpgraded(error); });
  }

  void OnUpgraded(const error_code& error) {
    if (phase_ == Phase::kClosed) return;
    if (error == websocket::error::upgrade_declined) {
      const bool plain = answer_[http::field::content_type].starts_with("text/plain");
      return Fail(ExplainRefusal(answer_.result_int(), plain ? answer_.body() : ""));
    }
    if (!link().failure().ok()) return FailToOpen(link().failure());
    if (error || answer_[http::field::sec_websocket_protocol] != kServiceProtocol) {
      return FailToOpen(absl::UnavailableError("its answer is not that of a Remora server"));
    }
    phase_ = Phase::kOpen;
    ReadNext();
    WriteNext();
  }

  void OnRead(size_t bytes) {
    reading_ = false;
    message_.append(part_.data(), bytes);
    if (!socket_.is_message_done()) return ReadNext();
    events_.push_back({socket_.got_text() ? SocketEvent::Kind::kText : SocketEvent::Kind::kBinary,
                       std::exchange(message_, {})});
  }

  void WriteNext() {
    if (phase_ != Phase::kOpen || sending_) return;
    if (ping_due_ || unpinged_bytes_ >= kPartBytes) {
      sending_ = true;
      socket_.async_ping(
          {}, [done = Then(&FrameStream::OnPinged)](const error_code& error) { done(error, 0); });
    } else if (!outbox_.empty()) {
      sending_ = true;
      const Message& message = outbox_.front();
      const asio::const_buffer rest = asio::buffer(message.bytes) + message.written;
      socket_.text(message.text);
      socket_.async_write_some(rest.size() <= kPartBytes,
                               asio::const_buffer(rest.data(), std::min(rest.size(), kPartBytes)),
                               Then(&FrameStream::OnWritten));
    }
  }

  void OnPinged(size_t /*bytes*/) {
    sending_ = ping_due_ = false;
    unpinged_bytes_ = 0;
    WriteNext();
  }

  void OnWritten(size_t /*bytes*/) {
    sending_ = false;
    Message& message = outbox_.front();
    const size_t bytes = std::min(message.bytes.size() - message.written, kPartBytes);
    unpinged_bytes_ += bytes;
    message.written += bytes;
    if (message.written == message.bytes.size()) outbox_.pop_front();
    if (outbox_.empty()) events_.push_back({SocketEvent::Kind::kWritten});
    WriteNext();
  }

  StreamTime WatchSilence(StreamTime now) {
    if (std::exchange(bytes_heard_, link().bytes_heard()) != link().bytes_heard()) {
      heard_at_ = now;
      answer_by_ = kNever;
    }
    if (answer_by_ == kNever) {
      const StreamTime ping_at = SecondsAfter(heard_at_, route_.times.ping_s);
      if (now < ping_at) return ping_at;
      answer_by_ = SecondsAfter(now, route_.times.pong_s);
      ping_due_ = true;
      WriteNext();
    }
    if (now >= answer_by_) Fail("it no longer answers pings");
    return answer_by_;
  }

  void Break(const error_code& error) {
    if (error == websocket::error::message_too_big) {
      return End(absl::ResourceExhaustedError(absl::StrCat(
          route_.address, " sent a message of more than ", kMaxReceivedBytes >> 20, " MiB")));
    }
    if (const auto& reason = socket_.reason().reason; !reason.empty()) {
      return Fail(std::string(reason.data(), reason.size()));
    }
    Fail(link().failure().ok() ? error.message() : std::string(link().failure().message()));
  }

  void FailToOpen(const absl::Status& failure) {
    const TlsStage stage = !route_.trust               ? TlsStage::kNone
                           : phase_ == Phase::kLinking ? TlsStage::kHandshake
                                                       : TlsStage::kWithin;
    Fail(ExplainFailure(failure, stage, link().greeting()));
  }

  void Fail(const std::string& cause) { End(Unreachable(route_.description, cause)); }

  void End(absl::Status status) {
    if (phase_ == Phase::kClosed) return;
    events_.push_back({SocketEvent::Kind::kClosed, {}, std::move(status)});
    Close();
  }

  const WebRoute& route_;
  std::deque<SocketEvent>& events_;
  websocket::stream<TcpLink, /*deflateSupported=*/false> socket_;
  websocket::response_type answer_;
  Phase phase_ = Phase::kLinking;

  std::array<char, kPartBytes> part_;
  std::string message_;
  bool reading_ = false;

  std::deque<Message> outbox_;
  bool sending_ = false;
  bool ping_due_ = false;
  size_t unpinged_bytes_ = 0;

  uint64_t bytes_heard_ = 0;
  StreamTime heard_at_ = StreamClock::now();  // Until it is open: when it began.
  StreamTime answer_by_ = kNever;
};

class BeastSocket final : public WebSocket {
 public:
  explicit BeastSocket(std::shared_ptr<const WebRoute> route) : route_(std::move(route)) {}
  ~BeastSocket() override { Close(); }

  void Open() override {
    Close();
    try {
      stream_ = std::make_unique<FrameStream>(context_, *route_, events_);
    } catch (const std::runtime_error& error) {  // The process has no descriptor or thread left.
      events_.push_back(
          {SocketEvent::Kind::kClosed, {}, Unreachable(route_->description, error.what())});
    }
  }

  void Close() override {
    if (stream_) {
      stream_->Close();
      context_.restart();
      context_.run();  // The handlers of what was under way, which has all been aborted.
      stream_.reset();
    }
    events_.clear();
  }

  void WriteText(std::string text) override {
    if (stream_) stream_->Queue(true, std::move(text));
  }

  void WriteBinary(std::string bytes) override {
    if (stream_) stream_->Queue(false, std::move(bytes));
  }

  [[nodiscard]] bool writing() const override { return stream_ && stream_->writing(); }

  SocketEvent Wait(StreamTime deadline) override {
    RunUntilEvent(deadline);
    if (events_.empty()) return {};
    SocketEvent event = std::move(events_.front());
    events_.pop_front();
    if (event.kind == SocketEvent::Kind::kClosed) Close();
    return event;
  }

  void Wake() override {
    if (!woken_.exchange(true)) asio::post(context_, [] {});
  }

 private:
  void RunUntilEvent(StreamTime deadline) {
    context_.restart();
    const auto busy = asio::make_work_guard(context_);
    while (events_.empty()) {
      if (stream_) stream_->ReadNext();
      for (int i = 0; i < kHandlersInARow && context_.poll_one() > 0;) ++i;
      const StreamTime now = StreamClock::now();
      const StreamTime next = stream_ ? stream_->Advance(now) : kNever;
      if (!events_.empty() || woken_.exchange(false) || now >= deadline) return;
      context_.run_one_until(std::min(deadline, next));
    }
  }

  const std::shared_ptr<const WebRoute> route_;
  asio::io_context context_;
  std::deque<SocketEvent> events_;
  std::unique_ptr<FrameStream> stream_;
  std::atomic<bool> woken_ = false;
};

}  // namespace

std::unique_ptr<WebSocket> WebSocket::Create(std::shared_ptr<const WebRoute> route) {
  return std::make_unique<BeastSocket>(std::move(route));
}

}  // namespace remora
