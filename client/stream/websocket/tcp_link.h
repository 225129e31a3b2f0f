// A TCP connection to a server, through any proxy and with any TLS, as one type of stream for
// Beast. It also hides the types of Beast's handlers, so each of its operations is compiled once.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/asio/buffer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "client/stream/websocket/route.h"
#include "client/stream/websocket/tls.h"
#include "proto/transport/stream_time.h"

namespace remora {

// For the thread that runs its context. After Close, that must run all handlers before this goes.
class TcpLink {
 public:
  using Done = std::function<void(const boost::system::error_code&, size_t bytes)>;

  // Calls `opened` once bytes can go to the server, unless it fails first.
  TcpLink(boost::asio::io_context& context, const WebRoute& route, std::function<void()> opened);
  ~TcpLink();

  // Call it after each handler while it opens. It returns when to call it at the latest.
  StreamTime Advance(StreamTime now);
  // At once. What is under way fails.
  void Close();

  // Why it has failed, if it has. ABORTED if the other end hung up.
  [[nodiscard]] const absl::Status& failure() const { return failure_; }
  // The first few bytes from the server, which tell what it speaks. After a handshake of TLS, they
  // are the first within it.
  [[nodiscard]] std::string_view greeting() const { return greeting_; }
  [[nodiscard]] uint64_t bytes_heard() const { return bytes_heard_; }

  // NOLINTBEGIN(readability-identifier-naming): Asio's names.
  using executor_type = boost::asio::io_context::executor_type;
  executor_type get_executor() noexcept { return context_.get_executor(); }

  template <typename Buffers, typename Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    const auto end = boost::asio::buffer_sequence_end(buffers);
    boost::asio::mutable_buffer first;
    for (auto next = boost::asio::buffer_sequence_begin(buffers); next != end; ++next) {
      if (first.size() == 0) first = *next;
    }
    Read({static_cast<char*>(first.data()), first.size()}, Erase(std::forward<Handler>(handler)));
  }

  // It never fails. The read does, after the last words of a server that has closed.
  template <typename Buffers, typename Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    std::string bytes(boost::asio::buffer_size(buffers), '\0');
    boost::asio::buffer_copy(boost::asio::buffer(bytes), buffers);
    Write(std::move(bytes), Erase(std::forward<Handler>(handler)));
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  class Dialer;

  // A handler can only be moved, and std::function copies.
  template <typename Handler>
  static Done Erase(Handler&& handler) {
    return [kept = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler))](
               const boost::system::error_code& error, size_t bytes) { (*kept)(error, bytes); };
  }

  void AskProxy();
  void HearProxy();
  void StartTls();
  void ShakeHands();

  void Read(std::span<char> plain, Done done);
  void Write(std::string plain, Done done);
  void FeedTls(Done done);
  void Receive(std::span<char> buffer, Done done);
  void Send(std::string bytes, std::function<void()> sent);
  void Post(Done done, boost::system::error_code error = {}, size_t bytes = 0);
  void NoteGreeting(std::span<const char> bytes);
  void Fail(const absl::Status& cause);

  boost::asio::io_context& context_;
  const WebRoute& route_;
  const std::function<void()> opened_;
  boost::asio::ip::tcp::socket socket_;
  std::unique_ptr<Dialer> dialer_;
  std::optional<TlsSession> tls_;

  std::string proxy_answer_;
  std::vector<char> incoming_;  // For TLS.
  std::string outgoing_;
  std::string greeting_;
  uint64_t bytes_heard_ = 0;
  absl::Status failure_;
};

}  // namespace remora
