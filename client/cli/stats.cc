// remora stats
#include <google/protobuf/text_format.h>

#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/remote_command.h"
#include "remora/v1/service.pb.h"

namespace remora::cli {
namespace {

using Field = google::protobuf::FieldDescriptor;

std::string ValueText(const v1::Stats& stats, const Field* field) {
  const google::protobuf::Reflection& reflection = *v1::Stats::GetReflection();
  if (field->type() == Field::TYPE_DOUBLE)
    return absl::StrFormat("%.3f", reflection.GetDouble(stats, field));
  // The text format would spell a name that is not ASCII in octal.
  if (field->type() == Field::TYPE_STRING) return '"' + reflection.GetString(stats, field) + '"';
  std::string value;
  google::protobuf::TextFormat::PrintFieldValueToString(stats, field, -1, &value);
  return value;
}

class StatsCommand final : public RemoteCommand {
  void DeclareOwn(Flags& flags) override { flags.Add("--json", &json_, "Print one line of JSON"); }

  absl::Status RunWith(Connection& connection) override {
    v1::Stats stats;
    v1::StatsRequest request;
    request.set_edit_notes(true);
    absl::Status status = connection.Request("GetStats", request, &stats, kCallTimeout);
    if (!status.ok()) return status;
    if (json_) {
      PrintLine(ToPlainJson(stats));
      return status;
    }
    const auto print = [](const std::string& name, const std::string& value) {
      PrintLine(absl::StrFormat("%-19s %s", name, value));
    };
    for (int i = 0; i < v1::Stats::descriptor()->field_count(); ++i) {
      const Field* field = v1::Stats::descriptor()->field(i);
      if (!field->is_repeated()) print(std::string(field->name()), ValueText(stats, field));
    }
    for (const std::string& note : stats.edit_notes()) print("edit_note", note);
    return status;
  }

  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeStatsCommand() { return std::make_unique<StatsCommand>(); }

}  // namespace remora::cli
