#include "client/stream/change_queue.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace remora {
namespace {

// Withdrawals are sure of one part in this many of an update. A smaller divisor holds up new light;
// a larger one leaves withdrawn cells in a mirror that can't keep up.
constexpr size_t kWithdrawalDivisor = 8;

}  // namespace

void ChangeQueue::Push(BrickId id, std::vector<KeyedCell> cells) {
  if (cells.empty()) return;
  const auto by_key = [](const KeyedCell& a, const KeyedCell& b) { return a.key < b.key; };
  std::sort(cells.begin(), cells.end(), by_key);
  const bool brings_light = std::ranges::any_of(cells, [](const KeyedCell& change) {
    return (RemoraFlags(change.cell) & kRemoraPresent) != 0;
  });

  decltype(spent_) spent;  // Freed after the lock is.
  const std::lock_guard lock(mutex_);
  std::ranges::move(spent_, std::back_inserter(spent));
  spent_.clear();
  auto& [waiting, brought_light] = waiting_[id];
  if (brings_light && !std::exchange(brought_light, true)) {
    with_light_.push_back(id);
  } else if (waiting.empty()) {
    withdrawing_.push_back(id);
  }
  if (!waiting.empty()) {
    std::vector<KeyedCell> merged;
    merged.reserve(std::max(cells.size(), waiting.size()));
    std::set_union(cells.begin(), cells.end(), waiting.begin(), waiting.end(),
                   std::back_inserter(merged), by_key);
    cells = std::move(merged);
  }
  size_ += cells.size() - waiting.size();
  cells.shrink_to_fit();
  waiting = std::move(cells);
}

void ChangeQueue::Restart(const Lattice& lattice) {
  decltype(waiting_) forgotten;  // Freed after the lock is.
  const std::lock_guard lock(mutex_);
  forgotten.swap(waiting_);
  with_light_.clear();
  withdrawing_.clear();
  size_ = 0;
  clear_ = true;
  lattice_ = lattice;
}

TakenChanges ChangeQueue::Take(std::span<KeyedCell> out) {
  const std::lock_guard lock(mutex_);
  size_t count =
      TakeFrom(withdrawing_, out.first((out.size() + kWithdrawalDivisor - 1) / kWithdrawalDivisor));
  count += TakeFrom(with_light_, out.subspan(count));
  count += TakeFrom(withdrawing_, out.subspan(count));
  size_ -= count;
  return {count, std::exchange(clear_, false), size_ > 0, lattice_};
}

size_t ChangeQueue::TakeFrom(std::deque<BrickId>& order, std::span<KeyedCell> out) {
  size_t count = 0;
  while (!order.empty() && count < out.size()) {
    if (const auto brick = waiting_.find(order.front()); brick != waiting_.end()) {
      std::vector<KeyedCell>& cells = brick->second.cells;
      const size_t taken = std::min(cells.size(), out.size() - count);
      std::copy_n(cells.data() + cells.size() - taken, taken, &out[count]);
      cells.resize(cells.size() - taken);
      count += taken;
      if (!cells.empty()) break;
      spent_.push_back(std::move(cells));
      waiting_.erase(brick);
    }
    order.pop_front();
  }
  return count;
}

size_t ChangeQueue::size() const {
  const std::lock_guard lock(mutex_);
  return size_;
}

}  // namespace remora
