#include "server/web/json.h"

#include <memory>

#include <google/protobuf/message.h>
#include <google/protobuf/util/json_util.h>

#include "absl/strings/str_cat.h"
#include "server/memory/out_of_memory.h"

namespace remora {
namespace {

// Of the parser's words on a message, which can quote all of it.
constexpr size_t kMaxCauseBytes = 300;

std::unique_ptr<google::protobuf::Message> NewMessage(const google::protobuf::Descriptor& type) {
  return std::unique_ptr<google::protobuf::Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New());
}

}  // namespace

absl::StatusOr<std::string> JsonToBinary(const google::protobuf::Descriptor& type,
                                         const std::string& json) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<std::string> {
    const auto message = NewMessage(type);
    const auto parsed = google::protobuf::util::JsonStringToMessage(json, message.get());
    if (parsed.ok()) return message->SerializeAsString();
    return absl::InvalidArgumentError(
        absl::StrCat("a message is not the JSON of ", std::string(type.name()), ": ",
                     std::string(parsed.message()).substr(0, kMaxCauseBytes)));
  });
}

absl::StatusOr<std::string> BinaryToJson(const google::protobuf::Descriptor& type,
                                         const std::string& bytes) {
  const auto message = NewMessage(type);
  std::string json;
  if (message->ParseFromString(bytes) &&
      google::protobuf::util::MessageToJsonString(*message, &json).ok()) {
    return json;
  }
  return absl::InternalError("the server's message has no form in JSON");
}

}  // namespace remora
