#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/client_impl.h"
#include "client/reflect/probe_set.h"
#include "client/stream/proxy.h"
#include "proto/files/system_files.h"
#include "proto/wording/wrong_kind.h"

namespace remora {
namespace {

std::string TextOrEmpty(const char* text) { return text != nullptr ? text : ""; }

bool AllFinite(dvec3 v) { return std::isfinite(v.x) && std::isfinite(v.y) && std::isfinite(v.z); }

template <typename List, typename Item, typename Convert>
List ConvertAll(std::span<const Item> items, const Convert& convert) {
  List converted(items.size());
  std::ranges::transform(items, converted.begin(), convert);
  return converted;
}

}  // namespace

absl::StatusOr<ConnectionOptions> ServerOptions(const RemoraClientOptions& options) {
  ConnectionOptions server;
  server.address = options.address;
  server.world = TextOrEmpty(options.world);
  server.token =
      TextOrEmpty(options.token != nullptr ? options.token : std::getenv("REMORA_TOKEN"));
  absl::StripAsciiWhitespace(&server.token);
  server.server_name = TextOrEmpty(options.server_name);
  const std::string ca_file = TextOrEmpty(options.ca_file);
  server.tls = options.tls != 0 || !ca_file.empty() || !server.server_name.empty();
  if (ca_file.empty()) return server;

  const std::ifstream file(PathFromUtf8(ca_file));
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + ca_file);
  std::ostringstream certificates;
  certificates << file.rdbuf();
  server.root_certificates_pem = certificates.str();
  // gRPC would take an empty file for the system's roots, and any other for a missing server.
  if (server.root_certificates_pem.find("CERTIFICATE-----") == std::string::npos) {
    return NameWrongKind(ca_file, server.root_certificates_pem, FileKind::kPem,
                         absl::InvalidArgumentError(ca_file + " holds no PEM certificate"));
  }
  return server;
}

Client::Impl::Impl(std::unique_ptr<Session> session, uint32_t table_slots, uint32_t probe_slots,
                   bool follows_scene, std::optional<std::string> proxy)
    : session_(std::move(session)),
      table_slots_(table_slots),
      probe_slots_(probe_slots),
      follows_scene_(follows_scene),
      proxy_(std::move(proxy)) {
  const std::shared_ptr<Connection> connection = session_->connection();
  if (connection == nullptr) return;
  edits_ = EditQueue::Create(*session_, tickets_);
  measurements_ = std::make_unique<CallQueue>(*connection, tickets_);
  renewals_ = std::make_unique<CallQueue>(*connection, tickets_);
}

absl::StatusOr<Client> Client::Impl::Open(SessionOptions options, uint32_t table_slots) {
  if (table_slots < kMinTableSlots || table_slots > kMaxTableSlots) {
    return absl::InvalidArgumentError(absl::StrCat("table_slots is ", table_slots, ", not between ",
                                                   kMinTableSlots, " and ", kMaxTableSlots));
  }
  table_slots = std::bit_ceil(table_slots);
  // At this load about one key in 200 finds its bucket full.
  options.table_cells = std::max(table_slots / 4 * 3, kMinTableCells);
  absl::StatusOr<std::unique_ptr<Session>> session = Session::Open(options);
  if (!session.ok()) return session.status();
  return Client(
      std::make_shared<Impl>(*std::move(session), table_slots, options.probes, options.follow_scene,
                             options.server ? ProxyFor(options.server->address) : std::nullopt));
}

absl::Status Client::Impl::SetViews(const ViewList& views) {
  const std::lock_guard lock(views_mutex_);
  absl::Status status = session_->SetViews(views);
  if (status.ok()) views_ = views;
  return status;
}

ViewList Client::Impl::views() const {
  const std::lock_guard lock(views_mutex_);
  return views_;
}

bool Client::Impl::IsSettled(const SessionState& state) const {
  return state.settled &&
         (edits_ == nullptr || state.revision >= edits_->AppliedRevision(state.epoch));
}

absl::Status Client::Impl::WaitUntil(const std::function<bool(const SessionState&)>& done,
                                     double timeout_s, const char* too_late,
                                     const std::function<void(std::chrono::milliseconds)>& sleep) {
  using std::chrono::milliseconds, std::chrono::steady_clock;
  // Another waiting thread may take the session's signal, so never sleep for long.
  constexpr milliseconds kLongestSleep(100);
  const steady_clock::time_point deadline = steady_clock::now() + ToTimeout(timeout_s);
  while (true) {
    const SessionState state = session_->state();
    if (done(state)) return absl::OkStatus();
    const auto left = std::chrono::ceil<milliseconds>(deadline - steady_clock::now());
    const bool late = left.count() <= 0;
    // A damaged file still gives its other pages.
    const bool hopeless = session_->connection() != nullptr && !absl::IsUnavailable(state.error);
    if (!state.error.ok() && (late || hopeless)) return state.error;
    if (late && proxy_ && !state.lattice) {
      return absl::DeadlineExceededError(absl::StrCat(too_late, ", through ", *proxy_));
    }
    if (late) return absl::DeadlineExceededError(too_late);
    const milliseconds time = std::min(left, kLongestSleep);
    sleep ? sleep(time) : session_->Wait(time);
  }
}

Result<Client> Client::Open(const RemoraClientOptions& options) {
  SessionOptions session;
  session.file = PathFromUtf8(TextOrEmpty(options.baked_file));
  session.follow_scene = options.skip_scene == 0;
  if (options.bytes_per_s != 0) session.bytes_per_second = options.bytes_per_s;
  if (options.reflections != 0) {
    session.probes = options.probe_slots != 0 ? options.probe_slots : kDefaultProbes;
  }
  if (!TextOrEmpty(options.address).empty()) {
    absl::StatusOr<ConnectionOptions> server = ServerOptions(options);
    if (!server.ok()) return ToPublic(server.status());
    session.server = *std::move(server);
  } else if (session.file.empty()) {
    return Status(kRemoraInvalidArgument, "a client needs an address, a baked_file or both");
  }
  absl::StatusOr<Client> client = Impl::Open(
      std::move(session), options.table_slots != 0 ? options.table_slots : kDefaultTableSlots);
  if (!client.ok()) return ToPublic(client.status());
  return *std::move(client);
}

Client::Client(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Status Client::SetViews(std::span<const RemoraView> views) {
  if (views.size() > REMORA_MAX_VIEWS) {
    return {kRemoraResourceExhausted,
            absl::StrCat(views.size(), " views, where a client may have ", REMORA_MAX_VIEWS)};
  }
  return ToPublic(impl_->SetViews(ConvertAll<ViewList>(views, [](const RemoraView& view) {
    return ViewRequest{ToGlm(view.position_m), ToGlm(view.forward), ToGlm(view.velocity_m_s),
                       view.resolution_scale != 0 ? view.resolution_scale : 1};
  })));
}

Status Client::SetSpots(std::span<const RemoraSpot> spots) {
  return ToPublic(impl_->session().SetSpots(
      ConvertAll<std::vector<SpotRequest>>(spots, [](const RemoraSpot& spot) {
        return SpotRequest{ToGlm(spot.position_m), ToGlm(spot.normal), spot.footprint_m,
                           ToGlm(spot.velocity_m_s)};
      })));
}

void Client::SetBytesPerSecond(uint32_t bytes_per_s) {
  impl_->session().SetBytesPerSecond(bytes_per_s != 0 ? bytes_per_s : kDefaultBytesPerSecond);
}

Status Client::SubmitRays(std::span<const RemoraRay> rays) {
  return ToPublic(impl_->session().SubmitRays(
      ConvertAll<std::vector<RayRequest>>(rays, [](const RemoraRay& ray) {
        return RayRequest{ToGlm(ray.origin_m), ToGlm(ray.direction), ray.footprint_m,
                          ray.lifetime_s != 0 ? ray.lifetime_s : 1};
      })));
}

Status Client::SubmitSamples(std::span<const RemoraLightSample> samples, uint64_t revision) {
  const auto convert = [](const RemoraLightSample& sample) {
    return RadianceSample{ToGlm(sample.position_m),    ToGlm(sample.normal),
                          sample.footprint_m,          ToGlm(sample.direction),
                          ToGlm(sample.radiance_nits), sample.density_per_sr};
  };
  return ToPublic(impl_->session().SubmitSamples(
      ConvertAll<std::vector<RadianceSample>>(samples, convert), revision));
}

RemoraReading Client::Lookup(const RemoraSpot& spot, RemoraFloat3 shading_normal) const {
  if (!AllFinite(ToGlm(spot.position_m)) || std::isnan(spot.footprint_m)) return {};
  const vec3 geometric = Direction(ToGlm(spot.normal));
  const vec3 shading = Direction(ToGlm(shading_normal));
  const CachedLight light =
      impl_->session().Sample(ToGlm(spot.position_m), geometric,
                              shading == vec3(0) ? geometric : shading, spot.footprint_m);
  return {ToPublic(light.irradiance_lux), light.found, light.level, light.confidence};
}

RemoraFloat3 Client::Reflect(const RemoraSpot& spot, RemoraFloat3 direction,
                             float roughness) const {
  const vec3 normal = Direction(ToGlm(spot.normal));
  const vec3 towards = Direction(ToGlm(direction));
  if (!AllFinite(ToGlm(spot.position_m)) || towards == vec3(0) || std::isnan(roughness)) return {};
  const RemoraReading light = Lookup(spot, ToPublic(normal != vec3(0) ? normal : towards));
  static const ProbeSet no_probes({}, {});
  const ProbeSetPtr probes = impl_->session().probes();
  return ToPublic((probes != nullptr ? *probes : no_probes)
                      .Reflect(ToGlm(spot.position_m), normal, towards, roughness,
                               {ToGlm(light.irradiance_lux), 0, 0, light.found != 0}));
}

float Client::FootprintAt(RemoraDouble3 position_m) const {
  std::optional<float> finest_m;
  for (const ViewRequest& view : impl_->views()) {
    const auto distance_m = static_cast<float>(length(ToGlm(position_m) - view.position_m));
    const float footprint_m = RemoraFootprintAt(distance_m) / view.bounded_scale();
    finest_m = std::min(finest_m.value_or(footprint_m), footprint_m);
  }
  return finest_m.value_or(0);
}

RemoraClientState Client::state() const {
  // First, so that an edit which is done meanwhile counts as waiting or as applied.
  const size_t edits_waiting = impl_->edits() != nullptr ? impl_->edits()->waiting() : 0;
  const SessionState state = impl_->session().state();
  return {.connected = state.connected,
          .settled = edits_waiting == 0 && impl_->IsSettled(state),
          .epoch = state.epoch,
          .revision = state.revision,
          .lit_revision = state.lit_revision,
          .cells = state.cells,
          .host_bytes = state.host_bytes,
          .bytes_received = state.bytes_received,
          .connections = state.connections,
          .rays_accepted = state.rays_accepted,
          .rays_dropped = state.rays_dropped,
          .samples_accepted = state.samples_accepted,
          .samples_dropped = state.samples_dropped,
          .latency_ms = static_cast<float>(state.latency_ms),
          .cell_size_m = state.lattice ? state.lattice->cell_size_m : 0,
          .lattice_origin_m = ToPublic(state.lattice ? state.lattice->origin_m : dvec3(0)),
          .latest_revision = state.latest_revision,
          .edits_waiting = edits_waiting,
          .edits_unsaved = impl_->edits() != nullptr && impl_->edits()->unsaved(),
          .probes = state.probes,
          .probe_bytes_received = state.probe_bytes_received};
}

Status Client::status() const { return ToPublic(impl_->session().state().error); }

Status Client::Wait(double timeout_s) const {
  const SessionState start = impl_->session().state();
  EditQueue* edits = impl_->edits();
  const uint64_t mark = edits != nullptr ? edits->mark() : 0;
  const auto caught_up = [&](const SessionState& state) {
    return (edits == nullptr || edits->Await(mark, {})) && impl_->IsSettled(state) &&
           (state.epoch != start.epoch || state.revision >= start.latest_revision);
  };
  absl::Status status = impl_->WaitUntil(caught_up, timeout_s, "the light has not settled yet");
  // While anything moves, the newest edits are always unchecked, so a short wait can't insist.
  if (absl::IsDeadlineExceeded(status) && state().settled != 0) status = absl::OkStatus();
  // A file's light settles once all that can be read has been, which may not be all.
  if (status.ok() && impl_->session().connection() == nullptr) return this->status();
  return ToPublic(status);
}

Status Client::WaitForSource(double timeout_s) const {
  const auto answered = [](const SessionState& state) { return state.lattice.has_value(); };
  return ToPublic(impl_->WaitUntil(answered, timeout_s, "the server did not answer in time"));
}

}  // namespace remora
