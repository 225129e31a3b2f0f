#include "remora/worlds.h"

#include <utf8cpp/utf8.h>

#include "client/client_impl.h"
#include "remora/v1/service.pb.h"

namespace remora {
namespace {

absl::Status RequestOnce(const RemoraClientOptions& server, std::string_view method,
                         const google::protobuf::MessageLite& request,
                         google::protobuf::MessageLite* response, double timeout_s) {
  if (server.address == nullptr) return absl::InvalidArgumentError("`address` is null");
  const absl::StatusOr<ConnectionOptions> options = ServerOptions(server);
  if (!options.ok()) return options.status();
  const absl::StatusOr<std::shared_ptr<Connection>> connection = Connection::Create(*options);
  if (!connection.ok()) return connection.status();
  return (*connection)->Request(method, request, response, ToTimeout(timeout_s));
}

// An unset name must not remove the default world.
Status CheckWorldIsNamed(const RemoraClientOptions& server) {
  if (server.world != nullptr && *server.world != '\0') return {};
  return {kRemoraInvalidArgument, "`world` must name the world"};
}

}  // namespace

Result<std::vector<WorldSummary>> ListWorlds(const RemoraClientOptions& server, double timeout_s) {
  v1::WorldList list;
  const absl::Status status =
      RequestOnce(server, "ListWorlds", v1::ListWorldsRequest(), &list, timeout_s);
  if (!status.ok()) return ToPublic(status);
  std::vector<WorldSummary> worlds;
  for (const v1::WorldInfo& world : list.worlds()) {
    worlds.push_back(
        {world.name(), world.scene(), world.revision(), world.clients(), world.device_bytes()});
  }
  return worlds;
}

Status CreateWorld(const RemoraClientOptions& server, const RemoraWorldOptions& options,
                   double timeout_s) {
  if (Status status = CheckWorldIsNamed(server); !status.ok()) return status;
  v1::CreateWorldRequest request;
  if (options.scene != nullptr) request.set_scene(options.scene);
  if (!utf8::is_valid(request.scene())) return {kRemoraInvalidArgument, "`scene` is not UTF-8"};
  if (options.sky_nits != nullptr) SetRgb(*options.sky_nits, request.mutable_sky_nits());
  if (options.unit_scale != 0) request.set_unit_scale(options.unit_scale);
  if (options.cells != 0) request.set_cells(options.cells);
  if (options.cell_size_m != 0) request.set_cell_size_m(options.cell_size_m);
  v1::WorldInfo made;
  return ToPublic(RequestOnce(server, "CreateWorld", request, &made, timeout_s));
}

Status RemoveWorld(const RemoraClientOptions& server, double timeout_s) {
  if (Status status = CheckWorldIsNamed(server); !status.ok()) return status;
  v1::RemoveWorldResponse response;
  return ToPublic(
      RequestOnce(server, "RemoveWorld", v1::RemoveWorldRequest(), &response, timeout_s));
}

}  // namespace remora
