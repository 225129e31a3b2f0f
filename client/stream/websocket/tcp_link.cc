#include "client/stream/websocket/tcp_link.h"

#ifndef _WIN32
#include <fcntl.h>
#endif

#include <algorithm>
#include <deque>
#include <list>

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "client/stream/websocket/name_lookup.h"

namespace remora {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// An address has this long before a host's next one is tried beside it. Longer delays a host whose
// first address leads nowhere; shorter opens connections for nothing.
constexpr std::chrono::milliseconds kHeadStart{250};

// Lower refuses a proxy that sends many headers; higher lets a broken one take memory.
constexpr size_t kMaxProxyAnswerBytes = 16 << 10;

constexpr size_t kGreetingBytes = 8;
constexpr size_t kTlsRecordBytes = 17 << 10;

// A program that the host starts, such as an editor's game, would hold the connection open.
void HideFromChildren(tcp::socket& socket) {
#ifdef _WIN32
  const SOCKET handle = socket.native_handle();
  SetHandleInformation(reinterpret_cast<HANDLE>(handle), HANDLE_FLAG_INHERIT, 0);
#else
  fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
#endif
}

absl::Status StatusOfSocket(const error_code& error) {
  const bool hung_up = error == asio::error::eof || error == asio::error::connection_reset ||
                       error == asio::error::connection_aborted;
  return hung_up ? absl::AbortedError("the server hung up")
                 : absl::UnavailableError(error.message());
}

}  // namespace

// Gives the link a socket to the first of a host's addresses that answers.
class TcpLink::Dialer {
 public:
  Dialer(TcpLink& link, const HostAndPort& peer) : link_(link), port_(peer.port) {
    if (Add(peer.host)) return;
    lookup_.emplace(peer.host, [&context = link.context_] { asio::post(context, [] {}); });
  }

  StreamTime Advance(StreamTime now) {
    if (lookup_) {
      const std::optional<NameLookup::Addresses> found = lookup_->result();
      if (!found) return kNever;
      lookup_.reset();
      if (!found->ok()) failure_ = found->status();
      for (const std::string& address : found->value_or(std::vector<std::string>())) Add(address);
    }
    if (over_) return kNever;
    if (untried_.empty() && under_way_ == 0) link_.Fail(failure_);
    if (!untried_.empty() && (under_way_ == 0 || now >= next_try_)) {
      TryNext();
      next_try_ = now + kHeadStart;
    }
    return untried_.empty() ? kNever : next_try_;
  }

  void Stop() {
    over_ = true;
    lookup_.reset();
    error_code ignored;
    for (tcp::socket& socket : sockets_) socket.close(ignored);
  }

 private:
  // False if it is not numeric.
  bool Add(const std::string& address) {
    error_code error;
    const asio::ip::address ip = asio::ip::make_address(address, error);
    if (!error) untried_.emplace_back(ip, port_);
    return !error;
  }

  void TryNext() {
    tcp::socket& socket = sockets_.emplace_back(link_.context_);
    ++under_way_;
    socket.async_connect(untried_.front(), [this, &socket](error_code error) {
      --under_way_;
      if (over_) return;
      if (error) {
        failure_ = StatusOfSocket(error);
        return;
      }
      socket.set_option(tcp::no_delay(true), error);
      link_.socket_ = std::move(socket);
      Stop();
      link_.route_.proxy ? link_.AskProxy() : link_.StartTls();
    });
    HideFromChildren(socket);
    untried_.pop_front();
  }

  TcpLink& link_;
  const uint16_t port_;
  std::optional<NameLookup> lookup_;
  std::deque<tcp::endpoint> untried_;
  std::list<tcp::socket> sockets_;
  int under_way_ = 0;
  StreamTime next_try_;
  bool over_ = false;
  absl::Status failure_ = absl::UnavailableError("the name has no address");
};

TcpLink::TcpLink(asio::io_context& context, const WebRoute& route, std::function<void()> opened)
    : context_(context),
      route_(route),
      opened_(std::move(opened)),
      socket_(context),
      dialer_(std::make_unique<Dialer>(
          *this, SplitAddress(route.proxy ? route.proxy->address : route.address))) {}

TcpLink::~TcpLink() = default;

StreamTime TcpLink::Advance(StreamTime now) { return dialer_->Advance(now); }

void TcpLink::Close() {
  dialer_->Stop();
  error_code ignored;
  socket_.close(ignored);
}

void TcpLink::Post(Done done, error_code error, size_t bytes) {
  asio::post(context_, [done = std::move(done), error, bytes] { done(error, bytes); });
}

void TcpLink::AskProxy() {
  std::string request =
      absl::StrCat("CONNECT ", route_.address, " HTTP/1.1\r\nHost: ", route_.address, "\r\n");
  if (const std::string& credentials = route_.proxy->credentials; !credentials.empty()) {
    absl::StrAppend(&request, "Proxy-Authorization: Basic ", absl::Base64Escape(credentials),
                    "\r\n");
  }
  Send(request + "\r\n", [this] { HearProxy(); });
}

// A byte at a time, since all that follows the answer is the server's.
void TcpLink::HearProxy() {
  if (proxy_answer_.ends_with("\r\n\r\n") || proxy_answer_.size() == kMaxProxyAnswerBytes) {
    constexpr size_t kCodeAt = std::string_view("HTTP/1.1 ").size();
    const std::string line = proxy_answer_.substr(0, proxy_answer_.find("\r\n"));
    if (!line.starts_with("HTTP/1.") || line.size() <= kCodeAt ||
        proxy_answer_.size() == kMaxProxyAnswerBytes) {
      return Fail(absl::UnavailableError("the proxy's answer is not HTTP"));
    }
    if (line[kCodeAt] == '2') return StartTls();
    return Fail(absl::UnavailableError("the proxy answered " + line.substr(kCodeAt, 100)));
  }
  proxy_answer_.push_back('\0');
  Receive({&proxy_answer_.back(), 1}, [this](const error_code& error, size_t /*bytes*/) {
    if (!error) return HearProxy();
    failure_ = absl::UnavailableError("the proxy hung up");
  });
}

void TcpLink::StartTls() {
  if (!route_.trust) return opened_();
  absl::StatusOr<TlsSession> tls = TlsSession::Create(*route_.trust, route_.name);
  if (!tls.ok()) return Fail(tls.status());
  tls_ = *std::move(tls);
  incoming_.resize(kTlsRecordBytes);
  ShakeHands();
}

void TcpLink::ShakeHands() {
  const absl::StatusOr<bool> finished = tls_->Handshake();
  if (!finished.ok()) return Fail(finished.status());
  Send(tls_->TakeOutput(), [this, finished = *finished] {
    if (finished) {
      greeting_.clear();
      return opened_();
    }
    FeedTls([this](const error_code& error, size_t bytes) {
      NoteGreeting({incoming_.data(), bytes});
      if (!error) ShakeHands();
    });
  });
}

void TcpLink::Read(std::span<char> plain, Done done) {
  if (plain.empty()) return Post(std::move(done));
  if (!tls_) {
    return Receive(plain,
                   [this, plain, done = std::move(done)](const error_code& error, size_t bytes) {
                     NoteGreeting(plain.first(bytes));
                     done(error, bytes);
                   });
  }
  const absl::StatusOr<size_t> bytes = tls_->Read(plain);
  if (!bytes.ok()) {
    Fail(bytes.status());
    return Post(std::move(done), asio::error::eof);
  }
  NoteGreeting(plain.first(*bytes));
  if (*bytes > 0) return Post(std::move(done), {}, *bytes);
  FeedTls([this, plain, done = std::move(done)](const error_code& error, size_t /*bytes*/) {
    error ? done(error, 0) : Read(plain, done);
  });
}

void TcpLink::Write(std::string plain, Done done) {
  const size_t size = plain.size();
  if (tls_) tls_->Write(plain);
  Send(tls_ ? tls_->TakeOutput() : std::move(plain),
       [size, done = std::move(done)] { done({}, size); });
}

void TcpLink::FeedTls(Done done) {
  Receive(incoming_, [this, done = std::move(done)](const error_code& error, size_t bytes) {
    tls_->Feed({incoming_.data(), bytes});
    done(error, bytes);
  });
}

void TcpLink::Receive(std::span<char> buffer, Done done) {
  socket_.async_read_some(asio::buffer(buffer.data(), buffer.size()),
                          [this, done = std::move(done)](const error_code& error, size_t bytes) {
                            bytes_heard_ += bytes;
                            if (error) Fail(StatusOfSocket(error));
                            done(error, bytes);
                          });
}

// Asio sends with MSG_NOSIGNAL, so a broken connection raises no SIGPIPE.
void TcpLink::Send(std::string bytes, std::function<void()> sent) {
  outgoing_ = std::move(bytes);
  asio::async_write(socket_, asio::buffer(std::as_const(outgoing_)),
                    [sent = std::move(sent)](const error_code&, size_t) { sent(); });
}

void TcpLink::NoteGreeting(std::span<const char> bytes) {
  greeting_.append(bytes.data(), std::min(bytes.size(), kGreetingBytes - greeting_.size()));
}

void TcpLink::Fail(const absl::Status& cause) {
  failure_.Update(cause);
  Close();
}

}  // namespace remora
