#include "tests/server/web/web_client.h"

#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include <google/protobuf/util/json_util.h>
#include <openssl/ssl.h>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tests/server/uptime/sockets.h"

namespace remora::test {
namespace {

namespace beast = boost::beast;
using boost::system::error_code;

// Asio's own blocking reads have no time limit, and would let a test hang for ever.
class BlockingStream {
 public:
  BlockingStream(const std::string& address, const std::string& ca_file)
      : socket_(Socket::Connect(address)) {
    std::signal(SIGPIPE, SIG_IGN);
    if (ca_file.empty()) return;
    const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    SSL_CTX_load_verify_locations(context.get(), ca_file.c_str(), nullptr);
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    tls_.reset(SSL_new(context.get()), SSL_free);
    SSL_set_fd(tls_.get(), socket_.descriptor());
    if (SSL_connect(tls_.get()) != 1) throw std::runtime_error("the handshake of TLS failed");
  }

  // NOLINTBEGIN(readability-identifier-naming): Asio's names.
  using executor_type = boost::asio::io_context::executor_type;
  executor_type get_executor() noexcept { return unused_.get_executor(); }

  template <typename Buffers>
  size_t read_some(const Buffers& buffers, error_code& error) {
    const auto to = beast::buffers_front(buffers);
    return Checked(tls_ ? SSL_read(tls_.get(), to.data(), static_cast<int>(to.size()))
                        : read(socket_.descriptor(), to.data(), to.size()),
                   error);
  }

  template <typename Buffers>
  size_t write_some(const Buffers& buffers, error_code& error) {
    const std::string from = beast::buffers_to_string(buffers);
    return Checked(tls_ ? SSL_write(tls_.get(), from.data(), static_cast<int>(from.size()))
                        : write(socket_.descriptor(), from.data(), from.size()),
                   error);
  }

  // Beast asks for these, and does not call them.
  template <typename Buffers>
  size_t read_some(const Buffers& buffers);
  template <typename Buffers>
  size_t write_some(const Buffers& buffers);

  friend void teardown(beast::role_type /*role*/, BlockingStream& /*stream*/, error_code& error) {
    error = {};
  }
  friend void beast_close_socket(BlockingStream& /*stream*/) {}
  // NOLINTEND(readability-identifier-naming)

 private:
  static size_t Checked(ssize_t bytes, error_code& error) {
    error = bytes > 0 ? error_code() : error_code(boost::asio::error::eof);
    return bytes > 0 ? bytes : 0;
  }

  boost::asio::io_context unused_;
  Socket socket_;
  std::shared_ptr<SSL> tls_;
};

HttpAnswer PlainAnswer(const beast::http::response<beast::http::string_body>& response) {
  HttpAnswer answer{static_cast<int>(response.result_int()), {}, response.body()};
  for (const auto& field : response) {
    answer.headers[absl::AsciiStrToLower(std::string(field.name_string()))] =
        std::string(field.value());
  }
  return answer;
}

}  // namespace

struct WebClient::Impl {
  Impl(const std::string& address, const std::string& ca_file)
      : address(address), socket(address, ca_file) {}

  std::string address;
  beast::websocket::stream<BlockingStream, false> socket;
  beast::flat_buffer buffer;
};

WebClient::WebClient(const std::string& address, const std::string& ca_file)
    : impl_(std::make_unique<Impl>(address, ca_file)) {}
WebClient::WebClient(WebClient&&) noexcept = default;
WebClient::~WebClient() = default;

void WebClient::SendBytes(const std::string& bytes) {
  error_code ignored;
  boost::asio::write(impl_->socket.next_layer(), boost::asio::buffer(bytes), ignored);
}

HttpAnswer WebClient::ReadAnswer(bool has_body) {
  beast::http::response_parser<beast::http::string_body> parser;
  parser.skip(!has_body);
  error_code error;
  beast::http::read(impl_->socket.next_layer(), impl_->buffer, parser, error);
  return error ? HttpAnswer() : PlainAnswer(parser.get());
}

HttpAnswer WebClient::Http(const std::string& method, const std::string& target, Headers headers) {
  headers.try_emplace("Host", impl_->address);
  std::string text = absl::StrCat(method, " ", target, " HTTP/1.1\r\n");
  for (const auto& [name, value] : headers) absl::StrAppend(&text, name, ": ", value, "\r\n");
  SendBytes(text + "\r\n");
  return ReadAnswer(method != "HEAD");
}

HttpAnswer WebClient::Upgrade(const Headers& headers, const std::string& target) {
  impl_->socket.set_option(
      beast::websocket::stream_base::decorator([headers](beast::websocket::request_type& request) {
        request.set("Sec-WebSocket-Protocol", "remora.v1");
        for (const auto& [name, value] : headers) request.set(name, value);
      }));
  impl_->socket.write_buffer_bytes(100'000);  // Longer messages go in several frames.
  beast::websocket::response_type response;
  error_code error;
  impl_->socket.handshake(response, impl_->address, target, error);
  return error ? HttpAnswer() : PlainAnswer(response);
}

void WebClient::Send(const Frame& frame) {
  error_code ignored;
  impl_->socket.text(frame.text);
  impl_->socket.write(boost::asio::buffer(frame.bytes), ignored);
}

std::optional<WebClient::Frame> WebClient::Receive() {
  error_code error;
  impl_->buffer.clear();
  impl_->socket.read(impl_->buffer, error);
  if (error) return std::nullopt;
  return Frame{impl_->socket.got_text(), beast::buffers_to_string(impl_->buffer.data())};
}

std::string WebClient::close_words() const {
  return absl::StrCat(impl_->socket.reason().code, " ", impl_->socket.reason().reason.c_str());
}

bool WebClient::AnswerPings(int count) {
  impl_->socket.control_callback([&](beast::websocket::frame_type, beast::string_view) {
    // The read below can only be ended by a message. This is the frame of {"ping":true}.
    if (--count == 0) SendBytes(std::string("\x81\x8d\0\0\0\0", 6) + R"({"ping":true})");
  });
  const std::optional<Frame> frame = Receive();
  impl_->socket.control_callback();
  return frame && frame->bytes == R"({"pong":true})";
}

void WebClient::Begin(const v1::WebRequest::Call& call) {
  v1::WebRequest request;
  *request.mutable_call() = call;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(request, &json).ok()) {
    throw std::runtime_error("the call has no form in JSON");
  }
  end_.reset();
  Send({true, json});
}

bool WebClient::Read(std::string* bytes) {
  if (end_) return false;
  const std::optional<Frame> frame = Receive();
  v1::WebResponse response;
  if (!frame) {
    end_ = absl::CancelledError("the socket has closed");
  } else if (!frame->text) {
    *bytes = frame->bytes;
  } else if (google::protobuf::util::JsonStringToMessage(frame->bytes, &response).ok() &&
             response.has_end()) {
    end_.emplace(static_cast<absl::StatusCode>(response.end().code()), response.end().message());
  } else {
    throw std::runtime_error("the server sent " + frame->bytes);
  }
  return !end_;
}

bool WebClient::Read(Message* message) {
  std::string bytes;
  return Read(&bytes) && message->ParseFromString(bytes);
}

absl::Status WebClient::Finish() {
  for (std::string bytes; Read(&bytes);) continue;
  return end_.value_or(absl::UnknownError(""));
}

absl::Status WebClient::Request(const v1::WebRequest::Call& call, const Message& request,
                                Message* reply) {
  Begin(call);
  Write(request);
  Done();
  if (reply != nullptr) Read(reply);
  return Finish();
}

}  // namespace remora::test
