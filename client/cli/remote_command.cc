#include "client/cli/remote_command.h"

#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>

namespace remora::cli {
namespace {

nlohmann::ordered_json FieldsAsJson(const google::protobuf::Message& message) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  nlohmann::ordered_json object = nlohmann::ordered_json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field* field = message.GetDescriptor()->field(i);
    nlohmann::ordered_json& value = object[std::string(field->name())];
    if (field->is_repeated()) {
      value = nlohmann::ordered_json::array();
      for (int k = 0; k < reflection.FieldSize(message, field); ++k) {
        if (field->type() == Field::TYPE_STRING) {
          value.push_back(reflection.GetRepeatedString(message, field, k));
        } else if (field->type() == Field::TYPE_MESSAGE) {
          value.push_back(FieldsAsJson(reflection.GetRepeatedMessage(message, field, k)));
        }
      }
      continue;
    }
    if (field->type() == Field::TYPE_STRING) value = reflection.GetString(message, field);
    if (field->type() == Field::TYPE_BOOL) value = reflection.GetBool(message, field);
    if (field->type() == Field::TYPE_INT64) value = reflection.GetInt64(message, field);
    if (field->type() == Field::TYPE_UINT64) value = reflection.GetUInt64(message, field);
    if (field->type() == Field::TYPE_DOUBLE) value = reflection.GetDouble(message, field);
  }
  return object;
}

}  // namespace

void RemoteCommand::Declare(Flags& flags) {
  flags.Add("HOST:PORT", &address_, "The server").Required();
  DeclareOwn(flags);
  connection_.Declare(flags);
}

absl::Status RemoteCommand::Run() {
  absl::StatusOr<ConnectionOptions> options = connection_.Options(address_);
  if (!options.ok()) return options.status();
  if (const std::string own = OwnWorld(); !own.empty()) {
    if (!options->world.empty() && options->world != own) {
      return absl::InvalidArgumentError("--world names another world than '" + own + "'");
    }
    options->world = own;
  }
  const absl::StatusOr<std::shared_ptr<Connection>> connection = Connection::Create(*options);
  return connection.ok() ? RunWith(**connection) : connection.status();
}

std::string ToPlainJson(const google::protobuf::Message& message) {
  return FieldsAsJson(message).dump();
}

}  // namespace remora::cli
