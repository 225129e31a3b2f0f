// Things that are looked at now and again for as long as they last, such as calls with a deadline.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <utility>

namespace remora {

// Thread-safe.
template <typename Item>
class SweepList {
 public:
  // Destroying it takes the item out, once no visit is under way. The list must outlive it.
  using Ticket = std::shared_ptr<void>;

  [[nodiscard]] Ticket Add(Item item) {
    std::unique_lock lock(mutex_);
    const auto place = items_.insert(items_.end(), std::move(item));
    lock.unlock();
    return Ticket(nullptr, [this, place](void*) {
      const std::lock_guard leaving(mutex_);
      items_.erase(place);
    });
  }

  // `visit` must not add an item, or destroy a ticket.
  template <typename Visit>
  void ForEach(const Visit& visit) {
    const std::lock_guard lock(mutex_);
    for (Item& item : items_) visit(item);
  }

 private:
  std::mutex mutex_;
  std::list<Item> items_;
};

}  // namespace remora
