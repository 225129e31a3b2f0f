#include "server/web/call_socket.h"

#include <utility>

#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_cat.h"
#include "remora/v1/service.pb.h"
#include "remora/v1/web.pb.h"
#include "server/host/log.h"
#include "server/web/json.h"

namespace remora {
namespace {

namespace protobuf = google::protobuf;

// Of a text frame. A lower limit would refuse a token that gRPC takes; a higher one lets strangers
// take memory.
constexpr size_t kMaxStepBytes = 16 << 10;
// JSON is slow to read, so a longer message goes to a thread of its own. A higher limit lets a few
// clients hold up all streams; under a lower one, an edit waits behind others' uploads.
constexpr size_t kQuickJsonBytes = 16 << 10;
// Messages that wait for that thread. Fewer would refuse a crowd; more let it take memory.
constexpr size_t kMaxWaitingJson = 256;

absl::Status TooLarge() {
  return absl::ResourceExhaustedError(
      absl::StrCat("a message is larger than ", kMaxMessageBytes >> 20, " MiB"));
}

// The code is written even when it is zero, as web.proto shows it.
std::string EndStep(const absl::Status& status) {
  if (status.ok()) return R"({"end":{"code":0}})";
  v1::WebResponse response;
  response.mutable_end()->set_code(static_cast<uint32_t>(status.code()));
  response.mutable_end()->set_message(ValidUtf8(std::string(status.message())));
  return BinaryToJson(*v1::WebResponse::descriptor(), response.SerializeAsString()).value();
}

}  // namespace

// The handler's operations come from any thread, and are posted to the socket's. The handler waits
// for its threads when it is destroyed, so none of them is within an operation after that.
class CallSocket::Call final : public Wire {
 public:
  Call(CallSocket& socket, const v1::WebRequest::Call& call)
      : socket_(socket), head_(socket.head_) {
    head_.method = call.method();
    head_.token = call.token();
    if (!call.world().empty()) head_.worlds = {call.world()};
    if (!call.client().empty()) head_.client = call.client();
    if (call.json()) {
      json = v1::Stats::descriptor()->file()->service(0)->FindMethodByName(call.method());
    }
    later = [&socket, post = socket.make_post_(),
             alive = std::weak_ptr(alive_)](std::function<void()> task) {
      post([&socket, alive, task = std::move(task)] {
        if (alive.expired()) return;
        task();
        socket.Advance();
      });
    };
  }

  [[nodiscard]] const CallHead& head() const override { return head_; }
  std::string TakeMessage() override { return std::move(message); }

  void StartRead() override {
    later([this] { reading = true; });
  }

  void StartWrite(std::string bytes) override {
    later([this, bytes = std::move(bytes)]() mutable {
      writing = true;
      Send(std::move(bytes));
    });
  }

  void Finish(const absl::Status& status, std::optional<std::string> reply) override {
    later([this, status, reply = std::move(reply)]() mutable {
      finished = true;
      if (reply) Send(*std::move(reply));
      Queue({true, EndStep(refusal.value_or(status))});
    });
  }

  void Cancel() override {
    later([this] { socket_.fault_ = absl::CancelledError(); });
  }

  [[nodiscard]] bool over() const { return cancelled || finished; }

 private:
  void Send(std::string bytes) {
    if (cancelled) return;
    absl::StatusOr<std::string> frame =
        json != nullptr ? BinaryToJson(*json->output_type(), bytes) : std::move(bytes);
    frame.ok() ? Queue({false, *std::move(frame)}) : socket_.Refuse(frame.status());
  }

  void Queue(Frame frame) {
    if (socket_.closed_) return;
    socket_.outbox_.push_back(std::move(frame));
    ++socket_.unwritten_;
  }

  CallSocket& socket_;
  CallHead head_;
  const std::shared_ptr<bool> alive_ = std::make_shared<bool>();

 public:
  Post later;  // Drops a task if the call has gone by its turn. A copy may outlast the call.

  // These are for the socket's thread.
  const protobuf::MethodDescriptor* json = nullptr;  // Null for binary messages.
  std::shared_ptr<const std::string> parsing;        // The frame that the parser has yet to read.
  std::string message;
  std::optional<absl::Status> refusal;
  bool reading = false;
  bool writing = false;
  bool client_done = false;
  bool cancelled = false;
  bool finished = false;
  std::unique_ptr<Handler> handler;  // Last, so that it is destroyed first.
};

CallSocket::CallSocket(const WebHost& host, JobThread& parser, CallHead head,
                       std::function<Post()> make_post)
    : host_(host), parser_(parser), head_(std::move(head)), make_post_(std::move(make_post)) {}

CallSocket::~CallSocket() = default;

void CallSocket::Receive(bool text, std::string_view part, bool is_last) {
  if (!text) {
    ReceiveMessage(part, is_last);
  } else if (partial_.size() + part.size() > kMaxStepBytes) {
    fault_ = absl::InvalidArgumentError("a text frame is too long; messages go in binary frames");
  } else {
    partial_ += part;
    if (is_last) ReceiveStep(std::exchange(partial_, {}));
  }
  Advance();
}

std::optional<CallSocket::Frame> CallSocket::TakeFrame() {
  writing_pong_ = pongs_owed_ > 0;
  if (writing_pong_) {
    --pongs_owed_;
    return Frame{true, R"({"pong":true})"};
  }
  if (outbox_.empty()) return std::nullopt;
  Frame frame = std::move(outbox_.front());
  outbox_.pop_front();
  return frame;
}

void CallSocket::OnWritten() {
  if (!writing_pong_ && !closed_) --unwritten_;
  Advance();
}

void CallSocket::OnClosed() {
  closed_ = true;
  next_call_.reset();
  outbox_.clear();
  unwritten_ = pongs_owed_ = 0;
  if (call_) CancelCall();
  Advance();
}

void CallSocket::ReceiveStep(const std::string& json) {
  v1::WebRequest request;
  protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  // The parser's words could quote the token.
  if (!protobuf::util::JsonStringToMessage(json, &request, options).ok()) request.Clear();
  switch (request.step_case()) {
    case v1::WebRequest::kCall:
      if (call_ && !call_->finished) {
        fault_ = absl::InvalidArgumentError("a socket carries one call at a time");
      } else {
        next_call_ = std::make_unique<Call>(*this, request.call());
      }
      break;
    case v1::WebRequest::kDone:
      if (call_ && request.done()) call_->client_done = true;
      break;
    case v1::WebRequest::kPing:
      ++pongs_owed_;
      break;
    case v1::WebRequest::STEP_NOT_SET:
      fault_ = absl::InvalidArgumentError("a text frame must be the JSON of a WebRequest");
  }
}

// What no call will read is dropped as it comes, so a stranger's message takes no memory.
void CallSocket::ReceiveMessage(std::string_view part, bool is_last) {
  if (!call_ || call_->over() || call_->client_done) {
    partial_ = std::string();
  } else if (partial_.size() + part.size() > kMaxMessageBytes) {
    partial_ = std::string();
    Refuse(TooLarge());
  } else {
    partial_ += part;
    if (is_last) inbox_ = std::exchange(partial_, {});
  }
}

void CallSocket::Parse(std::string frame) {
  if (call_->json == nullptr) return Deliver(std::move(frame));
  const protobuf::Descriptor& type = *call_->json->input_type();
  if (frame.size() <= kQuickJsonBytes) return Deliver(JsonToBinary(type, frame));
  call_->parsing = std::make_shared<const std::string>(std::move(frame));
  const auto job = [this, &type, waiting = std::weak_ptr(call_->parsing), later = call_->later] {
    const std::shared_ptr<const std::string> json = waiting.lock();
    if (json == nullptr) return;
    later([this, message = JsonToBinary(type, *json)]() mutable { Deliver(std::move(message)); });
  };
  if (parser_.Post(job, kMaxWaitingJson)) return;
  Deliver(absl::ResourceExhaustedError("too many long messages in JSON are waiting"));
}

void CallSocket::Deliver(absl::StatusOr<std::string> message) {
  call_->parsing.reset();
  if (call_->over()) return;
  if (!message.ok()) return Refuse(message.status());
  if (message->size() > kMaxMessageBytes) return Refuse(TooLarge());
  call_->message = *std::move(message);
  call_->reading = false;
  call_->handler->OnReadDone(true);
}

void CallSocket::Refuse(const absl::Status& cause) {
  host_.refuse(call_->head(), cause);
  call_->refusal = cause;
  CancelCall();
}

void CallSocket::CancelCall() {
  if (!std::exchange(call_->cancelled, true)) call_->handler->OnCancel();
}

void CallSocket::Advance() {
  if (call_) {
    Call& call = *call_;
    if (inbox_ && call.reading && !call.parsing) Parse(*std::exchange(inbox_, std::nullopt));
    if (call.over()) inbox_.reset();
    const bool none_left = call.over() || (call.client_done && !call.parsing);
    if (none_left && std::exchange(call.reading, false)) call.handler->OnReadDone(false);
    if (unwritten_ == 0 && std::exchange(call.writing, false)) {
      call.handler->OnWriteDone(!call.cancelled);
    }
    if (call.finished && unwritten_ == 0) call_.reset();
  }
  if (call_ || !next_call_) return;
  next_call_->handler = host_.open(*next_call_);
  call_ = std::move(next_call_);
}

}  // namespace remora
