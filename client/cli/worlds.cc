// remora worlds
#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/remote_command.h"
#include "client/conversions.h"
#include "remora/v1/service.pb.h"

namespace remora::cli {
namespace {

class WorldsCommand final : public RemoteCommand {
  void DeclareOwn(Flags& flags) override {
    flags.Add("--json", &json_, "Print one line of JSON");
    flags.Add("--remove", &remove_, "Save and remove this world").Value("NAME");
    flags.Add("--create", &create_, "Create this world").Value("NAME");
    flags.Add("--scene", &scene_, "Its scene in the server's --scene-folder, if not the built-in")
        .Value("FILE");
    flags.Add("--sky", &sky_, "Its sky in cd/m2, if not the server's").Value("R,G,B");
    flags.Add("--unit-scale", &unit_scale_, "Metres for each unit of its scene").Value("F");
    flags.Add("--cells", &cells_, "Slots in its table, if fewer than the server's --cells")
        .Value("N")
        .Within(1024, 1 << 28);
    flags.Add("--cell-size", &cell_size_m_, "Metres across its finest cells").Value("M");
  }

  [[nodiscard]] std::string OwnWorld() const override {
    return create_.value_or(remove_.value_or(""));
  }

  absl::Status RunWith(Connection& connection) override {
    if (create_ && remove_)
      return absl::InvalidArgumentError("give --create or --remove, not both");
    if (!create_ && (scene_ || sky_ || unit_scale_ || cells_ || cell_size_m_)) {
      return absl::InvalidArgumentError("the flags that describe a world need --create");
    }
    if ((create_ || remove_) && OwnWorld().empty()) {
      return absl::InvalidArgumentError("the world's name is empty");
    }
    if (remove_) {
      v1::RemoveWorldResponse response;
      return connection.Request("RemoveWorld", v1::RemoveWorldRequest(), &response, std::nullopt);
    }
    v1::WorldList list;
    absl::Status status =
        create_
            ? connection.Request("CreateWorld", CreateRequest(), list.add_worlds(), std::nullopt)
            : connection.Request("ListWorlds", v1::ListWorldsRequest(), &list, kCallTimeout);
    if (status.ok()) Print(list);
    return status;
  }

  [[nodiscard]] v1::CreateWorldRequest CreateRequest() const {
    v1::CreateWorldRequest request;
    request.set_scene(scene_.value_or(""));
    if (sky_) SetRgb(*sky_, request.mutable_sky_nits());
    if (unit_scale_) request.set_unit_scale(*unit_scale_);
    if (cells_) request.set_cells(static_cast<uint32_t>(*cells_));
    if (cell_size_m_) request.set_cell_size_m(static_cast<float>(*cell_size_m_));
    return request;
  }

  void Print(const v1::WorldList& list) const {
    if (json_) return PrintLine(ToPlainJson(list));
    absl::PrintF("%-24s %8s %9s %8s  %s\n", "WORLD", "CLIENTS", "REVISION", "MIB", "SCENE");
    for (const v1::WorldInfo& world : list.worlds()) {
      PrintLine(absl::StrFormat("%-24s %8d %9d %8d  %s", world.name(), world.clients(),
                                world.revision(), world.device_bytes() >> 20,
                                world.scene().empty() ? "(built-in)" : world.scene()));
    }
  }

  bool json_ = false;
  std::optional<std::string> remove_, create_, scene_;
  std::optional<glm::dvec3> sky_;
  std::optional<double> unit_scale_, cell_size_m_;
  std::optional<int> cells_;
};

}  // namespace

std::unique_ptr<Command> MakeWorldsCommand() { return std::make_unique<WorldsCommand>(); }

}  // namespace remora::cli
