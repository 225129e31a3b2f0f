#include "client/godot/native/script_client.h"

#include <deque>

#include "client/godot/native/edit.h"
#include "client/godot/native/files.h"
#include "client/godot/native/keys.h"

namespace remora::godot {
namespace {

constexpr uint32_t kRowBytes = 16;
constexpr const char* kClosed = "the client is not open";

void Check(RemoraCode code) {
  if (code != kRemoraOk) throw std::invalid_argument(remora_last_error());
}

template <typename Xyz>
Vector3 ToVector(const Xyz& v) {
  return {static_cast<float>(v.x), static_cast<float>(v.y), static_cast<float>(v.z)};
}

RemoraSpot SpotOf(const Variant& values) {
  RemoraSpot spot;
  ReadKeys(values, {Into("position", spot.position_m), Into("normal", spot.normal),
                    Into("footprint", spot.footprint_m), Into("velocity", spot.velocity_m_s)});
  return spot;
}

std::vector<RemoraSpot> SpotsOf(const Variant& spots) {
  std::vector<RemoraSpot> all;
  for (const Variant& values : spots.Items()) all.push_back(SpotOf(values));
  return all;
}

void PutChanges(const std::string& name, const RemoraHostBuffer& buffer, Variant& out) {
  std::vector<uint32_t> rows;
  std::vector<uint8_t> bytes;
  for (const auto [offset, size] : std::span(buffer.changed, buffer.changed_count)) {
    for (uint32_t at = offset; at < offset + size; at += kRowBytes) rows.push_back(at / kRowBytes);
    const uint8_t* first = static_cast<const uint8_t*>(buffer.bytes) + offset;
    bytes.insert(bytes.end(), first, first + size);
  }
  out.Set(name + "_size", buffer.size);
  out.Set(name + "_rows", std::span<const uint32_t>(rows));
  out.Set(name + "_bytes", std::span<const uint8_t>(bytes));
}

}  // namespace

std::string ScriptClient::Open(const Variant& options) {
  Close();
  std::string address, baked_file, world, token, ca_file, server_name;
  const auto text = [](const std::string& value) {
    return value.empty() ? nullptr : value.c_str();
  };
  const auto path_into = [](std::string_view name, std::string& path) {
    return Key{name, [&path](const Variant& value) { path = SystemPath(value.ToString()); }};
  };
  RemoraClientOptions read;
  try {
    ReadKeys(options,
             {Into("address", address), path_into("baked_file", baked_file), Into("world", world),
              Into("token", token), path_into("ca_file", ca_file), Into("server_name", server_name),
              Into("tls", read.tls), Into("table_slots", read.table_slots),
              Into("bytes_per_s", read.bytes_per_s), Into("skip_scene", read.skip_scene),
              Into("reflections", read.reflections), Into("probe_slots", read.probe_slots)});
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  read.address = text(address);
  read.baked_file = text(baked_file);
  read.world = text(world);
  read.token = text(token);
  read.ca_file = text(ca_file);
  read.server_name = text(server_name);
  RemoraClient* opened = nullptr;
  if (remora_client_open(&read, &opened) != kRemoraOk) return remora_last_error();
  client_.reset(opened);
  return "";
}

void ScriptClient::Close() {
  calls_.clear();
  mirror_.reset();
  client_.reset();
}

RemoraClient* ScriptClient::client() const {
  if (client_ == nullptr) throw std::invalid_argument(kClosed);
  return client_.get();
}

std::string ScriptClient::Status() const {
  if (client_ == nullptr) return kClosed;
  return remora_client_status(client()) == kRemoraOk ? "" : remora_last_error();
}

Variant ScriptClient::State() const {
  RemoraClientState state;
  if (client_ != nullptr) remora_client_state(client(), &state);
  return Variant::Dictionary({{"connected", state.connected != 0},
                              {"settled", state.settled != 0},
                              {"epoch", state.epoch},
                              {"revision", state.revision},
                              {"lit_revision", state.lit_revision},
                              {"latest_revision", state.latest_revision},
                              {"cells", state.cells},
                              {"probes", state.probes},
                              {"host_bytes", state.host_bytes},
                              {"bytes_received", state.bytes_received},
                              {"connections", state.connections},
                              {"latency_ms", state.latency_ms},
                              {"cell_size_m", state.cell_size_m},
                              {"lattice_origin_m", ToVector(state.lattice_origin_m)},
                              {"edits_waiting", state.edits_waiting},
                              {"edits_unsaved", state.edits_unsaved != 0}});
}

void ScriptClient::SetViews(const Variant& views) {
  std::vector<RemoraView> all;
  for (const Variant& values : views.Items()) {
    RemoraView& view = all.emplace_back();
    ReadKeys(values, {Into("position", view.position_m), Into("forward", view.forward),
                      Into("velocity", view.velocity_m_s),
                      Into("resolution_scale", view.resolution_scale)});
  }
  Check(remora_client_set_views(client(), all.data(), all.size()));
}

void ScriptClient::SetSpots(const Variant& spots) {
  const std::vector<RemoraSpot> all = SpotsOf(spots);
  Check(remora_client_set_spots(client(), all.data(), all.size()));
}

Variant ScriptClient::Lookup(const Variant& spot) const {
  const RemoraSpot read = SpotOf(spot);
  RemoraReading reading;
  remora_client_lookup(client(), &read, nullptr, &reading);
  return Variant::Dictionary({{"found", reading.found != 0},
                              {"irradiance_lux", ToVector(reading.irradiance_lux)},
                              {"level", reading.level},
                              {"confidence", reading.confidence}});
}

Variant ScriptClient::Update(const Variant& origin) {
  if (mirror_ == nullptr) {
    RemoraHostMirror* created = nullptr;
    Check(remora_host_mirror_create(client(), nullptr, &created));
    mirror_.reset(created);
  }
  RemoraHostFrame frame;
  Read(origin, frame.origin_m);
  const RemoraHostUpdate& update = *remora_host_mirror_update(mirror_.get(), &frame);
  Variant out =
      Variant::Dictionary({{"cells", update.cells}, {"up_to_date", update.up_to_date != 0}});
  PutChanges("table", update.table, out);
  PutChanges("probes", update.probes, out);
  return out;
}

template <typename Items, typename Function>
int64_t ScriptClient::Start(Function function, const Items& items) {
  RemoraTicket* ticket = nullptr;
  const RemoraCode code = function(client(), items.data(), items.size(), &ticket);
  Call& call = calls_[++last_ticket_];
  call.ticket.reset(ticket);
  call.code = code;
  if (code != kRemoraOk) call.error = remora_last_error();
  return last_ticket_;
}

int64_t ScriptClient::Queue(const Variant& edits) {
  std::deque<Edit> read;
  std::vector<RemoraEdit> all;
  for (const Variant& edit : edits.Items()) all.push_back(read.emplace_back(edit).get());
  return Start(remora_client_queue, all);
}

int64_t ScriptClient::SetTransforms(const Variant& transforms) {
  std::vector<RemoraTransform> all;
  for (const Variant& values : transforms.Items()) {
    // Arrays and not dictionaries, as there may be thousands in every frame.
    const std::vector<Variant> parts = values.Items();
    if (parts.size() != 4) {
      throw std::invalid_argument("a transform is [node, translation, rotation, scale]");
    }
    RemoraTransform& transform = all.emplace_back();
    transform.fields = kRemoraFieldTranslation | kRemoraFieldRotation | kRemoraFieldScale;
    Read(parts[0], transform.node);
    Read(parts[1], transform.translation_m);
    Read(parts[2], transform.rotation);
    Read(parts[3], transform.scale);
  }
  return Start(remora_client_set_transforms, all);
}

int64_t ScriptClient::SetPoses(const Variant& poses) {
  std::deque<std::vector<float>> matrices;
  std::vector<RemoraNodePose> all;
  for (const Variant& values : poses.Items()) {
    RemoraNodePose& posed = all.emplace_back();
    const auto read_joints = [&](const Variant& transforms) {
      posed.pose.joint_matrices = matrices.emplace_back(MatricesOf(transforms)).data();
      posed.pose.joint_count = matrices.back().size() / 12;
    };
    const auto read_weights = [&](const Variant& array) {
      const std::span<const float> weights = array.Floats(kFloats);
      posed.pose.morph_weights = weights.data();
      posed.pose.morph_weight_count = weights.size();
    };
    ReadKeys(values,
             {Into("node", posed.node), {"joints", read_joints}, {"morph_weights", read_weights}});
  }
  return Start(remora_client_set_poses, all);
}

int64_t ScriptClient::MeasureDirect(const Variant& spots) {
  return Start(remora_client_measure_direct, SpotsOf(spots));
}

Variant ScriptClient::TakeOutcome(int64_t ticket) {
  RemoraOutcome outcome = {.code = kRemoraInvalidArgument, .error = "there is no such ticket"};
  const auto call = calls_.find(ticket);
  if (call != calls_.end()) {
    const auto& [handle, code, error] = call->second;
    if (code != kRemoraOk) {
      outcome = {.code = code, .error = error.c_str()};
    } else if (remora_ticket_poll(handle.get(), &outcome) == 0) {
      return Variant::Empty(kDictionary);
    }
  }
  const Variant direct_lux = Variant::Empty(kVector3s);
  for (const RemoraFloat3& lux : std::span(outcome.direct_lux, outcome.direct_count)) {
    direct_lux.Call("append", {ToVector(lux)});
  }
  Variant out = Variant::Dictionary(
      {{"code", static_cast<int>(outcome.code)},
       {"error", outcome.error != nullptr ? outcome.error : ""},
       {"revision", outcome.revision},
       {"ids", std::span(outcome.ids, outcome.id_count)},
       {"skipped_nodes", std::span(outcome.skipped_nodes, outcome.skipped_node_count)},
       {"direct_lux", direct_lux}});
  calls_.erase(ticket);
  return out;
}

ScriptClient::Scene ScriptClient::AcquireScene() const {
  return Scene(remora_client_acquire_scene(client()));
}

int64_t ScriptClient::SceneRevision() const {
  const Scene scene = AcquireScene();
  return scene != nullptr ? static_cast<int64_t>(scene->revision) : -1;
}

Variant ScriptClient::Find(const Variant& kind, const std::string& prefix) const {
  const auto thing = Choose<RemoraThing>(kind, {{"node", kRemoraThingNode},
                                                {"light", kRemoraThingLight},
                                                {"material", kRemoraThingMaterial},
                                                {"mesh", kRemoraThingMesh},
                                                {"texture", kRemoraThingTexture}});
  Variant names = Variant::Empty(kDictionary);
  const Scene scene = AcquireScene();
  if (scene == nullptr) return names;
  const auto search = [&](RemoraThing listed, const auto* things, size_t count) {
    for (size_t i = 0; listed == thing && i < count; ++i) {
      const char* name = things[i].name;
      if (std::string_view(name).starts_with(prefix)) names.Set(things[i].id, name);
    }
  };
  search(kRemoraThingNode, scene->nodes, scene->node_count);
  search(kRemoraThingLight, scene->lights, scene->light_count);
  search(kRemoraThingMaterial, scene->materials, scene->material_count);
  if (const RemoraSceneContent* content = scene->content) {
    search(kRemoraThingMesh, content->meshes, content->mesh_count);
    search(kRemoraThingTexture, content->textures, content->texture_count);
  }
  return names;
}

Variant ScriptClient::FirstMeshNode() const {
  Variant names = Variant::Empty(kDictionary);
  const Scene scene = AcquireScene();
  if (scene == nullptr) return names;
  for (const RemoraSceneNode& node : std::span(scene->nodes, scene->node_count)) {
    if (node.mesh != REMORA_NO_INDEX && node.visible != 0 && *node.owner == '\0') {
      names.Set(node.id, node.name);
      break;
    }
  }
  return names;
}

}  // namespace remora::godot
