// A TCP connection, with TLS or without, as one type of stream for Asio and Beast. It also hides
// the types of their handlers. So Beast is compiled once, and TLS is not compiled within it.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/system/error_code.hpp>

struct ssl_ctx_st;

namespace remora {

// All calls and all handlers run on its executor.
class ByteStream {
 public:
  using executor_type = boost::asio::any_io_executor;
  using Done = std::function<void(const boost::system::error_code&, size_t bytes)>;

  // Takes over the socket. `tls` may be null.
  ByteStream(const executor_type& executor, int socket, ssl_ctx_st* tls);
  ~ByteStream();

  // Before any read or write.
  void Handshake(Done done);
  // Ends the sending, and drops what comes until the peer has ended too. Closing with unread bytes
  // would reset the connection, and the peer could lose the last that it was sent.
  void Linger(Done done);
  // At once. What is under way fails.
  void Close();

  // NOLINTBEGIN(readability-identifier-naming): Asio's names.
  executor_type get_executor() noexcept { return executor_; }

  template <typename Buffers, typename Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    auto list = ListOf<boost::asio::mutable_buffer>(buffers);
    ReadSome(list, Erase(std::forward<Handler>(handler)));
  }

  template <typename Buffers, typename Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    auto list = ListOf<boost::asio::const_buffer>(buffers);
    WriteSome(list, Erase(std::forward<Handler>(handler)));
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  struct Layers;

  template <typename Buffer, typename Buffers>
  static std::vector<Buffer> ListOf(const Buffers& buffers) {
    std::vector<Buffer> list;
    const auto end = boost::asio::buffer_sequence_end(buffers);
    for (auto next = boost::asio::buffer_sequence_begin(buffers); next != end; ++next) {
      if (const Buffer buffer(*next); buffer.size() > 0) list.push_back(buffer);
    }
    return list;
  }

  // A handler can only be moved, and std::function copies.
  template <typename Handler>
  static Done Erase(Handler&& handler) {
    return [kept = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler))](
               const boost::system::error_code& error, size_t bytes) { (*kept)(error, bytes); };
  }

  void ReadSome(const std::vector<boost::asio::mutable_buffer>& buffers, Done done);
  void WriteSome(const std::vector<boost::asio::const_buffer>& buffers, Done done);

  executor_type executor_;
  std::unique_ptr<Layers> layers_;
};

}  // namespace remora
