#include "server/world/pooled_array.h"

#include <iterator>
#include <map>
#include <set>
#include <utility>

namespace remora {

// No two gaps touch, and none touches the end.
class RangeAllocator::Gaps {
 public:
  size_t Take(size_t count) {
    const auto best = by_size_.lower_bound({count, 0});
    if (best == by_size_.end()) return std::exchange(end_, end_ + count);
    const auto [size, first] = *best;
    Erase(by_first_.find(first));
    if (size > count) Insert(first + count, size - count);
    return first;
  }

  void Give(size_t first, size_t count) {
    if (const auto next = by_first_.find(first + count); next != by_first_.end()) {
      count += next->second;
      Erase(next);
    }
    if (const auto next = by_first_.lower_bound(first); next != by_first_.begin()) {
      const auto last = std::prev(next);
      if (last->first + last->second == first) {
        first = last->first;
        count += last->second;
        Erase(last);
      }
    }
    if (first + count == end_) {
      end_ = first;
    } else {
      Insert(first, count);
    }
  }

  [[nodiscard]] size_t end() const { return end_; }

 private:
  void Insert(size_t first, size_t count) {
    by_first_[first] = count;
    by_size_.emplace(count, first);
  }

  void Erase(std::map<size_t, size_t>::iterator gap) {
    by_size_.erase({gap->second, gap->first});
    by_first_.erase(gap);
  }

  std::map<size_t, size_t> by_first_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t end_ = 0;
};

RangeAllocator::RangeAllocator() : gaps_(std::make_shared<Gaps>()) {}

uint32_t RangeAllocator::Take(size_t count, Holds& holds) {
  if (count == 0) return 0;
  const size_t first = gaps_->Take(count);
  holds.emplace_back(gaps_.get(),
                     [gaps = gaps_, first, count](Gaps*) { gaps->Give(first, count); });
  return first;
}

size_t RangeAllocator::end() const { return gaps_->end(); }

}  // namespace remora
