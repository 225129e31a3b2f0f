#include "server/web/byte_stream.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <optional>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>

namespace remora {

using boost::asio::ip::tcp;

struct ByteStream::Layers {
  tcp::socket socket;
  std::optional<boost::asio::ssl::stream<tcp::socket&>> tls{};
  std::array<char, 4096> dropped{};
};

ByteStream::ByteStream(const executor_type& executor, int socket, ssl_ctx_st* tls)
    : executor_(executor), layers_(new Layers{tcp::socket(executor)}) {
  boost::system::error_code error;
  // The family only matters for asking a socket's addresses.
  layers_->socket.assign(tcp::v6(), socket, error);
  if (error) close(socket);  // Then the first read fails.
  if (tls == nullptr) return;
  SSL_CTX_up_ref(tls);
  boost::asio::ssl::context context(tls);  // The stream keeps a reference of its own.
  layers_->tls.emplace(layers_->socket, context);
}

ByteStream::~ByteStream() = default;

void ByteStream::Handshake(Done done) {
  if (!layers_->tls) return boost::asio::post(executor_, [done = std::move(done)] { done({}, 0); });
  layers_->tls->async_handshake(
      boost::asio::ssl::stream_base::server,
      [done = std::move(done)](const boost::system::error_code& error) { done(error, 0); });
}

void ByteStream::Linger(Done done) {
  shutdown(layers_->socket.native_handle(), SHUT_WR);
  ReadSome({boost::asio::buffer(layers_->dropped)},
           [this, done = std::move(done)](const boost::system::error_code& error, size_t) {
             error ? done({}, 0) : Linger(done);
           });
}

void ByteStream::Close() {
  boost::system::error_code ignored;
  layers_->socket.close(ignored);
}

void ByteStream::ReadSome(const std::vector<boost::asio::mutable_buffer>& buffers, Done done) {
  if (layers_->tls) return layers_->tls->async_read_some(buffers, std::move(done));
  layers_->socket.async_read_some(buffers, std::move(done));
}

void ByteStream::WriteSome(const std::vector<boost::asio::const_buffer>& buffers, Done done) {
  if (layers_->tls) return layers_->tls->async_write_some(buffers, std::move(done));
  layers_->socket.async_write_some(buffers, std::move(done));
}

}  // namespace remora
