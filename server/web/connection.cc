// The only file of the server that compiles Beast.
#include "server/web/connection.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/host/log.h"
#include "server/web/byte_stream.h"
#include "server/web/call_socket.h"

namespace remora {

// NOLINTBEGIN(readability-identifier-naming): Beast finds these by their names.
void beast_close_socket(ByteStream& stream) { stream.Close(); }

template <typename Handler>
void async_teardown(boost::beast::role_type /*role*/, ByteStream& stream, Handler&& handler) {
  stream.Linger([kept = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler))](
                    const boost::system::error_code& error, size_t) { (*kept)(error); });
}
// NOLINTEND(readability-identifier-naming)

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace websocket = boost::beast::websocket;
using boost::system::error_code;

// A browser sends the cookies of every program on localhost, so a lower limit would refuse it. A
// higher one lets strangers take memory.
constexpr uint32_t kMaxHeaderBytes = 32 << 10;
// Of one read from a WebSocket. Smaller slows uploads; larger takes memory for each socket.
constexpr size_t kReadBytes = 32 << 10;
// For the peer to take the last words of a connection. Shorter loses them on a slow link; longer
// lets a stalled peer keep its socket.
constexpr double kLastWordsS = 2;

HttpRequest PlainRequest(const http::request<http::empty_body>& request) {
  HttpRequest plain{std::string(request.method_string()), std::string(request.target()), {}};
  for (const auto& field : request) {
    const auto [header, is_new] =
        plain.headers.try_emplace(absl::AsciiStrToLower(std::string(field.name_string())));
    absl::StrAppend(&header->second, is_new ? "" : ",", std::string(field.value()));
  }
  return plain;
}

std::string HeadText(const HttpResponse& response, bool keep_alive) {
  std::string text = absl::StrCat(
      "HTTP/1.1 ", response.status, " ",
      std::string(http::obsolete_reason(static_cast<http::status>(response.status))), "\r\n");
  for (const auto& [name, value] : response.headers)
    absl::StrAppend(&text, name, ": ", value, "\r\n");
  if (response.status != 304) {
    absl::StrAppend(&text, "Content-Length: ", response.body().size(), "\r\n");
  }
  return absl::StrCat(text, "Connection: ", keep_alive ? "keep-alive" : "close", "\r\n\r\n");
}

class WebConnection final : public std::enable_shared_from_this<WebConnection> {
 public:
  WebConnection(WebPort& port, const asio::any_io_executor& strand, int socket, std::string peer)
      : port_(port),
        times_(port.host.times),
        peer_(std::move(peer)),
        strand_(strand),
        socket_(strand, socket, port.host.tls ? port.host.tls().get() : nullptr),
        timer_(strand) {}

  void Start() {
    ticket_ = port_.connections.Add([weak = weak_from_this(), strand = strand_](StreamTime end) {
      asio::post(strand, [weak, end] {
        if (const auto self = weak.lock()) self->Stop(end);
      });
    });
    Post([this] {
      SetDeadline(times_.handshake_s);
      stream().Handshake(Then(&WebConnection::ReadRequest));
    });
  }

 private:
  enum class Phase : uint8_t { kHttp, kSocket, kLastWords, kClosed };

  ByteStream& stream() { return socket_.next_layer(); }

  void Post(std::function<void()> task) {
    asio::post(strand_, [self = shared_from_this(), task = std::move(task)] { self->Run(task); });
  }

  // A call that has met an exception can't go on, and its client must not wait for it.
  void Run(const std::function<void()>& task) {
    try {
      task();
    } catch (...) {
      Close();
      throw;
    }
    Pump();
  }

  // A handler that goes on with `next`, or closes the connection after an error.
  ByteStream::Done Then(void (WebConnection::*next)()) {
    return [self = shared_from_this(), next](const error_code& error, size_t /*bytes*/) {
      if (error) self->Close();
      if (self->phase_ != Phase::kClosed) ((*self).*next)();
    };
  }

  std::function<void(const error_code&)> ThenWithoutSize(void (WebConnection::*next)()) {
    return [done = Then(next)](const error_code& error) { done(error, 0); };
  }

  // HTTP.

  void ReadRequest() {
    SetDeadline(times_.handshake_s);
    parser_.emplace();
    parser_->header_limit(kMaxHeaderBytes);
    const auto answer = [self = shared_from_this()](const error_code& error, size_t /*bytes*/) {
      self->Answer(error);
    };
    http::async_read_header(stream(), request_bytes_, *parser_, answer);
  }

  void Answer(const error_code& error) {
    if (phase_ == Phase::kClosed) return;
    if (error == http::error::header_limit) {
      return Respond(HttpRefusal(431, "the request's headers are too long"), false);
    }
    if (error && parser_->got_some()) {
      return Respond(HttpRefusal(400, "this is no request of HTTP/1.1"), false);
    }
    if (error) return Close();
    HttpRequest request = PlainRequest(parser_->get());
    HttpResponse response = port_.site.Answer(request);
    // A body is never read, so nothing can follow one.
    const bool whole = parser_->is_done();
    if (response.status != HttpResponse::kOpenSocket) {
      return Respond(std::move(response), whole && parser_->get().keep_alive());
    }
    if (!whole || request_bytes_.size() > 0) {
      return Respond(HttpRefusal(400, "a WebSocket's frames must wait for the answer"), false);
    }
    AcceptSocket(request.headers["host"]);
  }

  void Respond(HttpResponse response, bool keep_alive) {
    response_ = std::move(response);
    if (!response_.refusal.empty()) {
      Log(Severity::kDebug, "", absl::StrCat("refused ", peer_, ": ", response_.refusal));
    }
    response_head_ = HeadText(response_, keep_alive);
    const std::string_view body =
        parser_->get().method() == http::verb::head ? std::string_view() : response_.body();
    const Patience& patience = port_.host.patience;
    SetDeadline(patience.stall_s + static_cast<double>(body.size()) / patience.slowest_bytes_per_s);
    const std::array<asio::const_buffer, 2> parts = {asio::buffer(response_head_),
                                                     asio::buffer(body.data(), body.size())};
    asio::async_write(stream(), parts,
                      Then(keep_alive ? &WebConnection::ReadRequest : &WebConnection::Linger));
  }

  void Linger() {
    SetDeadline(kLastWordsS);
    stream().Linger(Then(&WebConnection::Close));
  }

  // The WebSocket.

  void AcceptSocket(const std::string& host) {
    socket_.set_option(websocket::stream_base::decorator([](websocket::response_type& response) {
      response.set(http::field::server, "remora");
      response.set(http::field::sec_websocket_protocol, kSubprotocol);
    }));
    socket_.read_message_max(0);  // CallSocket has the limits, and can name them to the client.
    socket_.auto_fragment(false);
    socket_.control_callback([this](websocket::frame_type, boost::beast::string_view) { Hear(); });
    calls_.emplace(port_.host, port_.parser, CallHead{"", peer_, host}, [this] {
      return
          [self = shared_from_this()](std::function<void()> task) { self->Post(std::move(task)); };
    });
    socket_.async_accept(parser_->get(), ThenWithoutSize(&WebConnection::OnAccepted));
  }

  void OnAccepted() {
    parser_.reset();
    request_bytes_.shrink_to_fit();
    part_.resize(kReadBytes);
    phase_ = Phase::kSocket;
    SetDeadline(times_.idle_s);
    Pump();
  }

  // Starts whatever the state of the calls asks for.
  void Pump() {
    if (phase_ == Phase::kClosed && (!calls_ || !calls_->has_call())) timer_.cancel();
    if (phase_ != Phase::kSocket) return;
    if (const bool busy = calls_->has_call(); std::exchange(busy_, busy) != busy) {
      busy ? Hear() : SetDeadline(times_.idle_s);
    }
    if (const std::optional<absl::Status>& fault = calls_->fault()) {
      if (absl::IsCancelled(*fault)) return Close();
      Log(Severity::kDebug, "", absl::StrCat("refused ", peer_, ": ", fault->message()));
      return SayLastWords(websocket::close_code::policy_error, std::string(fault->message()));
    }
    if (!busy_ && stop_at_ != kNever) {
      return SayLastWords(websocket::close_code::going_away, "the server is stopping");
    }
    if (!reading_ && calls_->hungry()) Read();
    if (!frame_ && (frame_ = calls_->TakeFrame())) {
      socket_.text(frame_->text);
      socket_.async_write(asio::buffer(std::as_const(frame_->bytes)),
                          Then(&WebConnection::OnWritten));
    }
  }

  void Read() {
    reading_ = true;
    Hear();
    const auto receive = [self = shared_from_this()](const error_code& error, size_t bytes) {
      self->reading_ = false;
      if (error) self->Close();
      if (self->phase_ != Phase::kSocket) return;
      self->Run([&] {
        self->calls_->Receive(self->socket_.got_text(), {self->part_.data(), bytes},
                              self->socket_.is_message_done());
      });
    };
    socket_.async_read_some(asio::buffer(part_), receive);
  }

  void OnWritten() {
    frame_.reset();
    Hear();
    calls_->OnWritten();
    Pump();
  }

  void SayLastWords(websocket::close_code code, const std::string& reason) {
    phase_ = Phase::kLastWords;
    SetDeadline(kLastWordsS);
    calls_->OnClosed();
    socket_.async_close({code, reason.c_str()}, ThenWithoutSize(&WebConnection::Close));
  }

  // Deadlines, and the end.

  // During a call, the deadline is for a ping, and then for any sign of life.
  void Hear() {
    if (!busy_ || phase_ != Phase::kSocket) return;
    pinged_ = false;
    SetDeadline(times_.ping_s);
  }

  // The timer is set again only for an earlier time, so a busy stream does not keep setting it.
  void SetDeadline(double seconds) {
    deadline_ = SecondsAfter(StreamClock::now(), seconds);
    if (deadline_ < wake_at_) Sleep();
  }

  void Sleep() {
    wake_at_ = std::min(deadline_, stop_at_);
    timer_.expires_at(wake_at_);
    timer_.async_wait([self = shared_from_this()](const error_code& cancelled) {
      if (!cancelled) self->Wake();
    });
  }

  void Wake() {
    if (phase_ == Phase::kClosed) return;
    const StreamTime now = StreamClock::now();
    if (now >= stop_at_) return Close();
    if (now >= deadline_) {
      if (phase_ != Phase::kSocket) return Close();
      if (!busy_) {
        SayLastWords(websocket::close_code::normal, "the socket had no call");
        return Sleep();
      }
      // No answer can be heard while nothing is read, or while the ping waits behind a long frame.
      // The call's own deadlines hold then, and the system's for data that goes unconfirmed.
      if (pinged_ && reading_ && !frame_) return Close();
      pinged_ = true;
      if (!std::exchange(pinging_, true)) {
        socket_.async_ping({}, ThenWithoutSize(&WebConnection::OnPinged));
      }
      deadline_ = SecondsAfter(now, times_.ping_s);
    }
    Sleep();
  }

  void OnPinged() { pinging_ = false; }

  void Stop(StreamTime end) {
    if (phase_ == Phase::kHttp) Close();
    if (phase_ == Phase::kClosed) return;
    stop_at_ = std::min(stop_at_, end);
    Sleep();
    Pump();
  }

  // A call may outlast its socket. The timer then keeps the port's threads from ending.
  void Close() {
    if (std::exchange(phase_, Phase::kClosed) == Phase::kClosed) return;
    stream().Close();
    if (calls_) calls_->OnClosed();
    deadline_ = stop_at_ = kNever;
    Sleep();
    Pump();
  }

  WebPort& port_;
  const ConnectionTimes& times_;
  const std::string peer_;
  const asio::any_io_executor strand_;
  websocket::stream<ByteStream, /*deflateSupported=*/false> socket_;
  Phase phase_ = Phase::kHttp;

  boost::beast::flat_buffer request_bytes_;
  std::optional<http::request_parser<http::empty_body>> parser_;
  HttpResponse response_;
  std::string response_head_;

  std::optional<CallSocket> calls_;
  std::vector<char> part_;
  std::optional<CallSocket::Frame> frame_;  // That is being written.
  bool reading_ = false;
  bool busy_ = false;     // It has a call.
  bool pinging_ = false;  // A ping is being written.
  bool pinged_ = false;   // Since the last sign of life.

  asio::steady_timer timer_;
  StreamTime deadline_ = kNever;
  StreamTime wake_at_ = kNever;
  StreamTime stop_at_ = kNever;
  std::shared_ptr<void> ticket_;
};

}  // namespace

void ServeConnection(WebPort& port, const asio::any_io_executor& strand, int socket,
                     const std::string& peer) {
  std::make_shared<WebConnection>(port, strand, socket, peer)->Start();
}

}  // namespace remora
