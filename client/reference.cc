#include "remora/reference.h"

#include <algorithm>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/camera_message.h"
#include "client/client_impl.h"
#include "proto/transport/reference_limits.h"
#include "remora/v1/service.pb.h"

namespace remora {
namespace {

using std::chrono::milliseconds;

// Calls start no closer than this. Closer ones would use up the rate that the client's edits share;
// further apart, the picture converges later.
constexpr milliseconds kCallInterval{15};
// The same once it has converged, or after an error. Longer notices an edit late; shorter wakes an
// idle server often.
constexpr milliseconds kRestingInterval{250};
// Shorter gives up on a server that is busy with a long tick; longer is slow to notice a dead one.
constexpr std::chrono::seconds kCallTimeout{60};
// A server spends its time on the pixels that are asked for, so with fewer it sends more paths in
// each byte. After the first pass a call asks for this many. Fewer leave a fast GPU idle.
constexpr uint32_t kRefiningPixels = 1 << 14;

bool MayPass(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsResourceExhausted(status);
}

}  // namespace

class Reference::Impl {
 public:
  Impl(std::shared_ptr<Connection> connection, const v1::ReferenceRequest& request)
      : connection_(std::move(connection)),
        caller_(*connection_),
        request_(request),
        row_paths_(request.height()),
        nits_(size_t{3} * request.width() * request.height()),
        thread_([this] { Run(); }) {}

  ~Impl() {
    caller_.Stop();
    thread_.join();
  }

  Result<RemoraReferenceProgress> Read(std::span<float> rgb_nits) const {
    if (!rgb_nits.empty() && (rgb_nits.data() == nullptr || rgb_nits.size() != nits_.size())) {
      return Status(kRemoraInvalidArgument,
                    absl::StrCat("the picture needs room for exactly ", nits_.size(), " numbers"));
    }
    const std::lock_guard lock(mutex_);
    if (!status_.ok()) return ToPublic(status_);
    if (!rgb_nits.empty()) std::ranges::copy(nits_, rgb_nits.begin());
    return progress_;
  }

 private:
  void Run() {
    while (!caller_.stopped()) {
      const auto start = std::chrono::steady_clock::now();
      const absl::Status status = Refine();
      if (const std::lock_guard lock(mutex_); status != status_) status_ = status;
      if (!status.ok() && !MayPass(status)) return;
      const bool rests = !status.ok() || progress_.paths >= REMORA_REFERENCE_PATHS;
      caller_.Sleep(std::chrono::ceil<milliseconds>(
          start + (rests ? kRestingInterval : kCallInterval) - std::chrono::steady_clock::now()));
    }
  }

  // A converged picture asks for no rows, which tells it the revision.
  absl::Status Refine() {
    uint32_t rows = request_.height() - request_.first_row();
    if (progress_.paths > 0) rows = std::min(rows, kRefiningPixels / request_.width());
    request_.set_rows(progress_.paths >= REMORA_REFERENCE_PATHS ? 0 : rows);
    v1::ReferenceRows answer;
    absl::Status status = caller_.Request("TraceReference", request_, &answer, kCallTimeout);
    if (absl::IsUnimplemented(status)) {
      return absl::UnimplementedError("the server is of a release that traces no reference");
    }
    if (!status.ok()) return status;
    if (answer.rows() > request_.rows() || (answer.rows() > 0 && answer.paths() == 0) ||
        std::cmp_not_equal(answer.radiances_nits_size(), 3 * answer.rows() * request_.width())) {
      return absl::DataLossError("the server traced other rows than were asked for");
    }
    Add(answer);
    request_.set_first_row((request_.first_row() + answer.rows()) % request_.height());
    if (request_.first_row() == 0) request_.set_pass(request_.pass() + 1);
    return status;
  }

  // After an edit it goes on from the same row, so that a stream of edits reaches all rows.
  void Add(const v1::ReferenceRows& answer) {
    const std::lock_guard lock(mutex_);
    if (answer.revision() != progress_.revision) std::ranges::fill(row_paths_, 0);
    const size_t row_size = size_t{3} * request_.width();
    const float* fresh = answer.radiances_nits().data();
    for (uint32_t row = request_.first_row(); row < request_.first_row() + answer.rows(); ++row) {
      row_paths_[row] += answer.paths();
      const float share = static_cast<float>(answer.paths()) / static_cast<float>(row_paths_[row]);
      for (float& mean : std::span(nits_).subspan(row * row_size, row_size)) {
        mean = mix(mean, *fresh++, share);
      }
    }
    progress_.revision = answer.revision();
    progress_.paths = std::ranges::min(row_paths_);
    if (answer.rows() > 0) ++progress_.serial;
  }

  const std::shared_ptr<Connection> connection_;
  CallRunner caller_;
  v1::ReferenceRequest request_;  // For the next call.
  std::vector<uint32_t> row_paths_;

  mutable std::mutex mutex_;  // The thread holds it to write these three.
  std::vector<float> nits_;
  RemoraReferenceProgress progress_;
  absl::Status status_;

  std::thread thread_;
};

Result<Reference> Reference::Start(const Client& client, const RemoraSceneCamera& camera,
                                   uint32_t width, uint32_t height, bool matte) {
  std::shared_ptr<Connection> connection = client.impl()->session().connection();
  if (connection == nullptr) {
    return Status(kRemoraFailedPrecondition, "only a server can trace a reference");
  }
  if (const absl::Status status = CheckReferenceSize(width, height); !status.ok()) {
    return ToPublic(status);
  }
  v1::ReferenceRequest request;
  SetCameraValues(camera, request.mutable_camera());
  request.set_width(width);
  request.set_height(height);
  request.set_matte(matte);
  return Reference(std::make_unique<Impl>(std::move(connection), request));
}

Reference::Reference(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Reference::Reference(Reference&&) noexcept = default;
Reference& Reference::operator=(Reference&&) noexcept = default;
Reference::~Reference() = default;

Result<RemoraReferenceProgress> Reference::Read(std::span<float> rgb_nits) const {
  return impl_->Read(rgb_nits);
}

}  // namespace remora
