#include "server/host/metrics.h"

#include <array>
#include <limits>
#include <vector>

#include <civetweb.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "remora/v1/service.pb.h"

namespace remora {
namespace {

using prometheus::MetricType;

struct Measure {
  const char* name;
  MetricType type;
  const char* help;
  double (*read)(const v1::Stats&);
};

template <auto kField, int kPerUnit = 1>
double ReadStat(const v1::Stats& stats) {
  return static_cast<double>((stats.*kField)()) / kPerUnit;
}

std::vector<Measure> WorldMeasures() {
  using S = v1::Stats;
  constexpr MetricType kTotal = MetricType::Counter;
  constexpr MetricType kNow = MetricType::Gauge;
  return {
      {"busy_seconds_total", kTotal, "Time on the device", ReadStat<&S::busy_ms, 1000>},
      {"rays_total", kTotal, "Rays traced", ReadStat<&S::rays>},
      {"table_load_ratio", kNow, "Share of the table in use", ReadStat<&S::table_load>},
      {"cells", kNow, "Cells in the table", ReadStat<&S::cells>},
      {"awake_cells", kNow, "Cells that have not settled", ReadStat<&S::awake_cells>},
      {"evictions_total", kTotal, "Cells evicted", ReadStat<&S::evictions>},
      {"device_bytes", kNow, "Memory on the device", ReadStat<&S::device_bytes>},
      {"clients", kNow, "Open streams", ReadStat<&S::clients>},
      {"sent_bytes_total", kTotal, "Bytes streamed", ReadStat<&S::bytes_sent>},
      {"sent_bricks_total", kTotal, "Bricks streamed", ReadStat<&S::bricks_sent>},
      {"lag_seconds", kNow, "Age of the oldest unacknowledged message", ReadStat<&S::lag_ms, 1000>},
      {"revision", kNow, "Revision of the scene", ReadStat<&S::revision>},
      {"lit_revision", kNow, "Revision that the light has reached", ReadStat<&S::lit_revision>},
      {"submitted_rays_total", kTotal, "Clients' rays accepted", ReadStat<&S::rays_accepted>},
      {"accepted_samples_total", kTotal, "Samples accepted", ReadStat<&S::samples_accepted>},
      {"stale_samples_total", kTotal, "Samples of an old revision", ReadStat<&S::samples_stale>},
      {"invalid_samples_total", kTotal, "Samples out of range", ReadStat<&S::samples_invalid>},
      {"memory_bytes", kNow, "Memory that the world is charged with", ReadStat<&S::memory_bytes>},
      {"memory_budget_bytes", kNow, "The most that it may be", ReadStat<&S::memory_budget_bytes>},
      {"saved_revision", kNow, "Revision whose edits are on disk", ReadStat<&S::saved_revision>},
      {"save_failures_total", kTotal, "Failed saves", ReadStat<&S::save_failures>},
      {"save_failing", kNow, "1 while the edits or the light can't be saved",
       [](const S& stats) { return stats.save_error().empty() ? 0.0 : 1.0; }},
      {"skipped_edits", kNow, "Saved edits that don't fit the scene", ReadStat<&S::skipped_edits>},
  };
}

prometheus::ClientMetric& AddSample(prometheus::MetricFamily& family, const char* label,
                                    const std::string& value) {
  prometheus::ClientMetric& metric = family.metric.emplace_back();
  metric.label.push_back({label, value});
  return metric;
}

prometheus::ClientMetric::Histogram InSeconds(const TickHistogram& ticks) {
  prometheus::ClientMetric::Histogram histogram;
  histogram.sample_sum = ticks.total_ms / 1000;
  for (size_t i = 0; i < ticks.counts.size(); ++i) {
    histogram.sample_count += ticks.counts[i];
    const bool last = i == TickHistogram::kBoundsMs.size();
    histogram.bucket.push_back(
        {histogram.sample_count,
         last ? std::numeric_limits<double>::infinity() : TickHistogram::kBoundsMs[i] / 1000});
  }
  return histogram;
}

std::string MetricsPage(const MetricsServer::Sources& sources) {
  prometheus::MetricFamily ticks{"remora_tick_seconds", "Tick time", MetricType::Histogram, {}};
  std::vector<v1::Stats> all_stats;
  for (const std::shared_ptr<HostedWorld>& world : sources.host->worlds()) {
    all_stats.push_back(world->stats());
    AddSample(ticks, "world", world->spec().name).histogram = InSeconds(world->tick_times());
  }
  std::vector<prometheus::MetricFamily> families = {ticks};
  for (const Measure& measure : WorldMeasures()) {
    families.push_back({std::string("remora_") + measure.name, measure.help, measure.type, {}});
    for (const v1::Stats& stats : all_stats) {
      prometheus::ClientMetric& metric = AddSample(families.back(), "world", stats.world());
      metric.counter.value = metric.gauge.value = measure.read(stats);
    }
  }
  families.push_back({"remora_refusals_total", "Calls refused", MetricType::Counter, {}});
  for (const auto& [code, count] : sources.refusals()) {
    AddSample(families.back(), "code", code).counter.value = static_cast<double>(count);
  }
  return prometheus::TextSerializer().Serialize(families);
}

// Returns the HTTP status, which tells CivetWeb that the request is dealt with.
int AnswerHttp(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const auto& sources = *static_cast<const MetricsServer::Sources*>(request.user_data);
  const std::string_view path = request.local_uri != nullptr ? request.local_uri : "";
  const int status = path == "/metrics"   ? 200
                     : path != "/healthz" ? 404
                     : sources.healthy()  ? 200
                                          : 503;
  if (status != 200) {
    mg_send_http_error(connection, status, "%s", status == 404 ? "Try /metrics" : "Not serving");
    return status;
  }
  const std::string body = path == "/metrics" ? MetricsPage(sources) : "ok\n";
  mg_send_http_ok(connection, "text/plain; version=0.0.4; charset=utf-8",
                  static_cast<long long>(body.size()));
  mg_write(connection, body.data(), body.size());
  return status;
}

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(const std::string& address,
                                                                    Sources sources) {
  auto server = std::make_unique<MetricsServer>();
  server->sources_ = std::move(sources);
  mg_callbacks callbacks{};
  callbacks.begin_request = AnswerHttp;
  // A slow request holds a thread until it times out. With fewer threads or a longer time, a few
  // such requests make the health check fail; a shorter time cuts off a distant scraper. Each
  // thread and each place in the queue may hold one of the descriptors that the main port leaves
  // free, so with many more a crowd here could fail a save.
  constexpr const char* kThreads = "32";
  constexpr const char* kQueue = "2";
  constexpr const char* kRequestTimeoutMs = "2000";
  std::array<const char*, 9> options = {
      "listening_ports",    address.c_str(),   "num_threads", kThreads, "connection_queue", kQueue,
      "request_timeout_ms", kRequestTimeoutMs, nullptr};
  server->context_ = mg_start(&callbacks, &server->sources_, options.data());
  if (server->context_ == nullptr) {
    return absl::UnavailableError("cannot serve metrics on " + address + ": is it in use?");
  }
  return server;
}

MetricsServer::~MetricsServer() {
  if (context_ != nullptr) mg_stop(context_);
}

int MetricsServer::port() const {
  mg_server_port port{};
  mg_get_server_ports(context_, 1, &port);
  return port.port;
}

}  // namespace remora
