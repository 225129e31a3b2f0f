#include "tests/bench/troublemakers.h"

#include <arpa/inet.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

#include "absl/strings/str_cat.h"
#include "tests/bench/harness.h"

namespace remora::test {
namespace {

constexpr std::chrono::seconds kEditTimeout{60};
constexpr int kStepsPerSecond = 60;
constexpr float kHighestResolution = 4;

// The hoard is rows of copies, 1 m apart and far below the scene, where no ray meets them.
constexpr int kCopiesInRow = 256;
constexpr int kRowsInBatch = 32;
constexpr int kMostRows = 8192;  // A server that takes these has no budget.
constexpr double kHoardDepthM = 1000;

// The reply to a batch that removes this many nodes of such names has all of them, to undo it.
constexpr int kWordyNodes = 5000;
constexpr size_t kWordyNameBytes = 1000;
constexpr size_t kLargestOrdinaryReply = 4 << 20;

constexpr rlim_t kServerDescriptors = 512;
constexpr int kCrowdConnections = 600;

void OrThrow(const absl::Status& status) {
  if (!status.ok()) throw absl::BadStatusOrAccess(status);
}

SessionOptions StreamOptions(const ConnectionOptions& server) {
  SessionOptions options;
  options.server = server;
  options.follow_scene = false;
  return options;
}

v1::AddNode& AddNode(v1::EditBatch& batch, const std::string& name,
                     const std::string& parent = "") {
  v1::AddNode& add = *batch.add_edits()->mutable_add_node();
  add.set_name(name);
  if (!parent.empty()) add.mutable_parent()->set_name(parent);
  return add;
}

void AddSmallCopy(v1::EditBatch& batch, const std::string& name, const std::string& parent,
                  uint32_t node, double x_m) {
  v1::AddNode& add = AddNode(batch, name, parent);
  add.mutable_like()->set_id(node);
  WriteVec3({x_m, -kHoardDepthM, 0}, add.mutable_values()->mutable_translation_m());
  WriteVec3(dvec3(1e-4), add.mutable_values()->mutable_scale());
}

v1::EditBatch Doubling(uint32_t node) {
  constexpr int kTimes = 16;
  const auto group = [](int depth) { return absl::StrCat("Group", depth); };
  v1::EditBatch batch;
  for (int i = 0; i <= kTimes; ++i) AddNode(batch, group(i), i == 0 ? "" : group(i - 1));
  AddSmallCopy(batch, "Tip", group(kTimes), node, -1);
  for (int i = kTimes; i > 0; --i) {
    batch.add_edits()->mutable_copy_node()->mutable_node()->set_name(group(i));
  }
  return batch;
}

// Its second half copies the first, so that the batch itself fits a message.
v1::EditBatch AddWordyNodes() {
  v1::EditBatch batch;
  AddNode(batch, "Wordy");
  AddNode(batch, "Half", "Wordy");
  for (int i = 0; i < kWordyNodes / 2; ++i) {
    AddNode(batch, absl::StrCat(i, std::string(kWordyNameBytes, 'w')), "Half");
  }
  batch.add_edits()->mutable_copy_node()->mutable_node()->set_name("Half");
  return batch;
}

}  // namespace

Repeater::Repeater(double period_s, std::function<void()> step) {
  std::packaged_task<void(std::stop_token)> task(
      [period_s, step = std::move(step)](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          const Stopwatch watch;
          step();
          watch.SleepUntil(period_s);
        }
      });
  outcome_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

void Repeater::Stop() {
  thread_.request_stop();
  outcome_.get();
}

GreedyViewer::GreedyViewer(const ConnectionOptions& server, dvec3 low_m, dvec3 high_m)
    : low_m_(low_m),
      high_m_(high_m),
      many_views_("", StreamOptions(server)),
      teleporter_("", StreamOptions(server)),
      spots_("", StreamOptions(server)),
      rays_("", StreamOptions(server)),
      repeater_(1.0 / kStepsPerSecond, [this] { Step(); }) {}

dvec3 GreedyViewer::Anywhere() {
  std::uniform_real_distribution<double> unit;
  return mix(low_m_, high_m_, dvec3{unit(random_), unit(random_), unit(random_)});
}

void GreedyViewer::Step() {
  teleporter_.Look({.position_m = Anywhere(), .resolution_scale = kHighestResolution});
  if (steps_ == 0) {
    std::vector<ViewRequest> views(kMaxViews, {.resolution_scale = kHighestResolution});
    for (ViewRequest& view : views) view.position_m = Anywhere();
    OrThrow(many_views_->SetViews(views));
  }
  if (steps_++ % kStepsPerSecond != 0) return;
  std::vector<SpotRequest> spots(kMaxSpots, {.normal = {0, 1, 0}});
  for (SpotRequest& spot : spots) spot.position_m = Anywhere();
  spots_.Watch(spots);
  std::vector<RayRequest> rays(kMaxLiveRays, {.direction = {0, -1, 0}, .lifetime_s = 60});
  for (RayRequest& ray : rays) ray.origin_m = Anywhere();
  // Refused only while the last ones are still waiting to be sent.
  rays_->SubmitRays(rays).IgnoreError();
}

void GreedyViewer::Stop(Figures& figures) {
  repeater_.Stop();
  figures.counters["greedy_cells"] = static_cast<double>(many_views_->state().cells);
  figures.counters["greedy_rays"] = static_cast<double>(rays_->state().rays_accepted);
}

Hoarder::Hoarder(const ConnectionOptions& server, uint32_t node)
    : editor_("", StreamOptions(server)), node_(node) {
  v1::EditBatch row;
  AddNode(row, "Row");
  for (int i = 0; i < kCopiesInRow; ++i) AddSmallCopy(row, absl::StrCat("Copy", i), "Row", node, i);
  if (!Apply(row) || !Apply(AddWordyNodes())) {
    throw std::runtime_error("the world had no room to begin with: " + refusal_.ToString());
  }
  Fill();
  repeater_ = std::make_unique<Repeater>(1, [this] { Step(); });
}

bool Hoarder::Apply(const v1::EditBatch& batch, v1::EditResult& result) {
  const absl::Status status = editor_->connection()->Request("Edit", batch, &result, kEditTimeout);
  if (!absl::IsResourceExhausted(status)) OrThrow(status);
  if (!status.ok()) refusal_ = status;
  return status.ok();
}

bool Hoarder::Apply(v1::EditBatch batch) {
  batch.set_brief(true);
  v1::EditResult result;
  return Apply(batch, result);
}

void Hoarder::Fill() {
  for (int rows = rows_ == 0 ? kRowsInBatch : 1; rows > 0;) {
    v1::EditBatch batch;
    for (int i = 1; i <= rows; ++i) {
      v1::CopyNode& copy = *batch.add_edits()->mutable_copy_node();
      copy.mutable_node()->set_name("Row");
      copy.set_name(absl::StrCat("Row", rows_ + i));
      WriteVec3({0, 0, rows_ + i}, copy.mutable_values()->mutable_translation_m());
    }
    if (Apply(std::move(batch))) {
      rows_ += rows;
    } else {
      rows /= 2;
    }
    if (rows_ > kMostRows) throw std::runtime_error("the world never refused an edit");
  }
}

void Hoarder::Step() {
  if (Apply(Doubling(node_))) throw std::runtime_error("a full world took the doubling batch");
  ++refused_doublings_;

  if (has_wordy_nodes_) {
    v1::EditBatch removal;
    removal.add_edits()->mutable_remove_node()->mutable_node()->set_name("Wordy");
    v1::EditResult result;
    if (!Apply(removal, result)) {
      throw std::runtime_error("the batch with a huge reply failed: " + refusal_.ToString());
    }
    huge_replies_ += result.abridged() || result.ByteSizeLong() > kLargestOrdinaryReply ? 1 : 0;
  }
  has_wordy_nodes_ = Apply(AddWordyNodes());
  Fill();
}

void Hoarder::Stop(Figures& figures) {
  repeater_->Stop();
  const v1::Stats stats = editor_.ServerStats();
  figures.counters["hoarded_nodes"] = rows_ * kCopiesInRow;
  figures.counters["budget_used_pct"] = 100.0 * static_cast<double>(stats.memory_bytes()) /
                                        static_cast<double>(stats.memory_budget_bytes());
  figures.counters["refused_doublings"] = refused_doublings_;
  figures.counters["huge_replies"] = huge_replies_;
}

std::vector<std::unique_ptr<Call>> StallCalls(Connection& connection) {
  constexpr int kCallsOfEachKind = 8;
  std::vector<std::unique_ptr<Call>> calls;
  for (const char* method :
       {"Subscribe", "Edit", "PutAssets", "PushScene", "GetScene", "MeasureDirect"}) {
    for (int i = 0; i < kCallsOfEachKind; ++i) calls.push_back(connection.Start(method));
  }
  return calls;
}

ConnectionCrowd::ConnectionCrowd(const ServerProcess& server) {
  const auto check = [](int result, const char* what) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), what);
    return result;
  };
  const rlimit limit{kServerDescriptors, kServerDescriptors};
  check(prlimit(server.id(), RLIMIT_NOFILE, &limit, nullptr), "lowering the server's limit");

  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(std::stoi(server.address().substr(server.address().rfind(':') + 1)));
  for (int i = 0; i < kCrowdConnections; ++i) {
    // Those that the server leaves waiting must not hold up the rest.
    sockets_.push_back(
        check(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"));
    const int result =
        connect(sockets_.back(), reinterpret_cast<sockaddr*>(&address), sizeof address);
    if (errno != EINPROGRESS) check(result, "connect");
  }
}

ConnectionCrowd::~ConnectionCrowd() {
  for (const int socket : sockets_) close(socket);
}

}  // namespace remora::test
