// remora stats
#include <iomanip>
#include <iostream>

#include <google/protobuf/text_format.h>

#include "client/cli/commands.h"
#include "client/cli/remote_command.h"
#include "remora/v1/service.pb.h"

namespace remora::cli {
namespace {

class StatsCommand final : public RemoteCommand {
  void DeclareOwn(Flags& flags) override { flags.Add("--json", &json_, "Print one line of JSON"); }

  absl::Status RunWith(Connection& connection) override {
    v1::Stats stats;
    v1::StatsRequest request;
    request.set_edit_notes(true);
    absl::Status status = connection.Request("GetStats", request, &stats, kCallTimeout);
    if (!status.ok()) return status;
    if (json_) {
      std::cout << ToPlainJson(stats) << '\n';
      return status;
    }
    for (int i = 0; i < v1::Stats::descriptor()->field_count(); ++i) {
      const google::protobuf::FieldDescriptor* field = v1::Stats::descriptor()->field(i);
      if (field->is_repeated()) continue;
      std::cout << std::left << std::setw(20) << field->name();
      if (field->type() == google::protobuf::FieldDescriptor::TYPE_DOUBLE) {
        std::cout << std::fixed << std::setprecision(3)
                  << v1::Stats::GetReflection()->GetDouble(stats, field) << '\n';
      } else {
        std::string value;
        google::protobuf::TextFormat::PrintFieldValueToString(stats, field, -1, &value);
        std::cout << value << '\n';
      }
    }
    for (const std::string& note : stats.edit_notes()) {
      std::cout << std::setw(20) << "edit_note" << note << '\n';
    }
    return status;
  }

  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeStatsCommand() { return std::make_unique<StatsCommand>(); }

}  // namespace remora::cli
