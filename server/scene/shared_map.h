// Containers that are copied in constant time, and whose copies share all that they have in common.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <utility>
#include <vector>

namespace remora {

// Values in the order of their 64-bit keys, in a B+ tree whose pages are copied on write. A look-up
// or a change takes logarithmic time. One thread may read a copy while another changes the
// original.
//
// A reference or an iterator lasts until the map is next changed. One that can write also ends when
// the map is copied, because the copy would see what it writes.
template <typename T>
class SharedMap {
  struct Page;
  struct Leaf;

 public:
  template <typename Value>
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = Value*;
    using reference = Value&;

    Iterator() = default;
    [[nodiscard]] uint64_t key() const { return leaf_->keys[at_]; }
    Value& operator*() const { return leaf_->values[at_]; }
    Value* operator->() const { return &**this; }
    Iterator& operator++() {
      if (at_ + 1 < leaf_->count) {
        ++at_;
      } else {
        *this = key() == UINT64_MAX ? Iterator() : Seek<Value>(root_, key() + 1);
      }
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, std::next(*this)); }
    bool operator==(const Iterator&) const = default;

   private:
    friend SharedMap;
    Iterator(Page* root, Leaf* leaf, int at) : root_(root), leaf_(leaf), at_(at) {}

    Page* root_ = nullptr;
    Leaf* leaf_ = nullptr;
    int at_ = 0;
  };
  using value_type = T;
  using const_iterator = Iterator<const T>;

  [[nodiscard]] size_t size() const { return root_ ? SizeOf(*root_) : 0; }
  [[nodiscard]] bool empty() const { return !root_; }
  [[nodiscard]] const_iterator begin() const { return LowerBound(0); }
  [[nodiscard]] const_iterator end() const { return {}; }

  // By position, not by key. The two are the same in a map that only push_back has filled.
  const T& operator[](size_t position) const { return *At(position); }
  [[nodiscard]] const T& at(size_t position) const { return (*this)[Checked(position)]; }
  [[nodiscard]] const T& front() const { return (*this)[0]; }
  [[nodiscard]] const T& back() const { return (*this)[size() - 1]; }
  [[nodiscard]] uint64_t KeyAt(size_t position) const { return At(position).key(); }

  // The first value whose key is not less than `key`.
  [[nodiscard]] const_iterator LowerBound(uint64_t key) const {
    return Seek<const T>(root_.get(), key);
  }

  [[nodiscard]] const T* Find(uint64_t key) const {
    const const_iterator found = LowerBound(key);
    return found != end() && found.key() == key ? &*found : nullptr;
  }

  [[nodiscard]] size_t CountBelow(uint64_t key) const {
    size_t count = 0;
    const Page* page = root_.get();
    while (page != nullptr && page->height > 0) {
      const auto& branch = static_cast<const Branch&>(*page);
      const int at = branch.ChildFor(key);
      for (int i = 0; i < at; ++i) count += branch.values[i].size;
      page = branch.values[at].page.get();
    }
    return page == nullptr ? 0 : count + static_cast<const Leaf*>(page)->CountBelow(key);
  }

  // The value under `key`, for writing. A missing one is added as T().
  T& Mutable(uint64_t key) {
    if (!root_) root_ = Link(new Leaf);
    Insertion insertion = Insert(root_, key, true);
    if (insertion.sibling) {
      auto* branch = new Branch;
      branch->height = root_->height + 1;
      branch->count = 2;
      branch->keys[1] = insertion.sibling_key;
      branch->values[0] = {SizeOf(*root_), std::move(root_)};
      branch->values[1] = {SizeOf(*insertion.sibling), std::move(insertion.sibling)};
      root_ = Link(branch);
    }
    return *insertion.value;
  }

  // Adds a value under the key after the last, which is 0 in an empty map.
  void push_back(T value) { Mutable(empty() ? 0 : KeyAt(size() - 1) + 1) = std::move(value); }
  void pop_back() { Erase(KeyAt(size() - 1)); }
  void clear() { root_ = {}; }

  // Returns whether the key was there.
  bool Erase(uint64_t key) {
    if (Find(key) == nullptr) return false;
    Remove(root_, key);
    while (root_ && root_->height > 0 && root_->count == 1) {
      root_ = static_cast<Branch&>(*root_).values[0].page;
    }
    return true;
  }

  // Compares the values in order, and not their keys. It is immediate for an unchanged copy.
  bool operator==(const SharedMap& other) const {
    return root_.get() == other.root_.get() ||
           (size() == other.size() && std::equal(begin(), end(), other.begin()));
  }

  // Calls visit(key, const T* before, const T* after) for each key whose values differ, in order,
  // with null where a map lacks the key. Pages that the two maps share are skipped unread.
  template <typename Visit>
  friend void ForEachDifference(const SharedMap& from, const SharedMap& to, const Visit& visit) {
    Compare(Cursor(from), Cursor(to), visit);
  }

 protected:
  [[nodiscard]] size_t Checked(size_t position) const {
    if (position >= size()) throw std::out_of_range("a position is past the end of a SharedMap");
    return position;
  }

  // An iterator that can write. It first copies every page that is shared.
  Iterator<T> MutableBegin() {
    if (root_) OwnAll(root_);
    return Seek<T>(root_.get(), 0);
  }

 private:
  // The bytes of a leaf's values, and the children of a branch. With more, a change copies more
  // that it did not touch. With fewer, the tree is deeper and its pages' headers take more memory.
  static constexpr int kLeafBytes = 1536;
  static constexpr int kLeafValues = std::clamp<int>(kLeafBytes / sizeof(T), 4, 32);
  static constexpr int kBranchChildren = 16;

  struct Page {
    Page() = default;
    Page(const Page& other) : count(other.count), height(other.height) {}

    std::atomic<uint32_t> owners = 1;
    int16_t count = 0;
    int16_t height = 0;  // 0 for a Leaf, and more for a Branch.
  };

  // A counted pointer. Unlike shared_ptr, it can tell a writer that other threads have let go.
  class Link {
   public:
    Link() = default;
    explicit Link(Page* page) : page_(page) {}
    Link(const Link& other) : page_(other.page_) {
      if (page_ != nullptr) page_->owners.fetch_add(1, std::memory_order_relaxed);
    }
    Link(Link&& other) noexcept : page_(std::exchange(other.page_, nullptr)) {}
    Link& operator=(Link other) noexcept {
      std::swap(page_, other.page_);
      return *this;
    }
    ~Link() {
      if (page_ != nullptr) Release(page_);
    }

    explicit operator bool() const { return page_ != nullptr; }
    [[nodiscard]] Page* get() const { return page_; }
    Page& operator*() const { return *page_; }
    Page* operator->() const { return page_; }

    // The page for writing, which is copied first if it is shared.
    template <typename Kind>
    Kind& Own() {
      if (page_->owners.load(std::memory_order_acquire) > 1) {
        *this = Link(new Kind(static_cast<const Kind&>(*page_)));
      }
      return static_cast<Kind&>(*page_);
    }

   private:
    // Inlined, it would make compilers see a use after free where the count rules one out.
    [[gnu::noinline]] static void Release(Page* page) {
      if (page->owners.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
      if (page->height == 0) {
        delete static_cast<Leaf*>(page);
      } else {
        delete static_cast<Branch*>(page);
      }
    }

    Page* page_ = nullptr;
  };

  template <typename Value, int kCapacity>
  struct Entries : Page {
    [[nodiscard]] int CountBelow(uint64_t key) const {
      int below = 0;
      for (int i = 0; i < this->count; ++i) below += keys[i] < key;
      return below;
    }
    Value& Open(int at, uint64_t key) {
      for (int i = this->count++; i > at; --i) Move(*this, i - 1, i);
      keys[at] = key;
      return values[at];
    }
    void Close(int at) {
      values[at] = Value();
      for (--this->count; at < this->count; ++at) Move(*this, at + 1, at);
    }
    void Move(Entries& target, int from, int to) {
      target.keys[to] = keys[from];
      target.values[to] = std::exchange(values[from], Value());
    }

    std::array<uint64_t, kCapacity> keys{};
    std::array<Value, kCapacity> values{};
  };
  struct Leaf : Entries<T, kLeafValues> {};
  struct Child {
    size_t size = 0;  // The values under it.
    Link page;
  };
  // A child holds the keys from its own up to the next child's. The first also takes any below.
  struct Branch : Entries<Child, kBranchChildren> {
    [[nodiscard]] int ChildFor(uint64_t key) const {
      int at = 0;
      for (int i = 1; i < this->count; ++i) at += this->keys[i] <= key;
      return at;
    }
  };

  static size_t SizeOf(const Page& page) {
    if (page.height == 0) return page.count;
    size_t size = 0;
    for (int i = 0; i < page.count; ++i) size += static_cast<const Branch&>(page).values[i].size;
    return size;
  }

  template <typename Value>
  static Iterator<Value> Seek(Page* root, uint64_t key) {
    Page* next = nullptr;  // The nearest subtree to the right of the path.
    for (Page* page = root; page != nullptr; page = std::exchange(next, nullptr)) {
      while (page->height > 0) {
        const auto& branch = static_cast<const Branch&>(*page);
        const int at = branch.ChildFor(key);
        if (at + 1 < branch.count) next = branch.values[at + 1].page.get();
        page = branch.values[at].page.get();
      }
      auto* leaf = static_cast<Leaf*>(page);
      if (const int at = leaf->CountBelow(key); at < leaf->count) return {root, leaf, at};
    }
    return {};
  }

  [[nodiscard]] const_iterator At(size_t position) const {
    Page* page = root_.get();
    while (page->height > 0) {
      const Child* child = static_cast<const Branch*>(page)->values.data();
      for (; position >= child->size; ++child) position -= child->size;
      page = child->page.get();
    }
    return {root_.get(), static_cast<Leaf*>(page), static_cast<int>(position)};
  }

  struct Insertion {
    T* value = nullptr;
    bool added = false;
    Link sibling;  // What was split off the page's end, if it was full.
    uint64_t sibling_key = 0;
  };

  // Opens a place in a page. A full page is halved, unless the place is at the very end of the map,
  // so that a map which is filled in order has full pages.
  template <typename Kind>
  static auto& OpenOrSplit(Kind& page, int at, uint64_t key, bool last_page, Insertion& insertion) {
    const int capacity = static_cast<int>(page.keys.size());
    if (page.count < capacity) return page.Open(at, key);
    auto* sibling = new Kind;
    insertion.sibling = Link(sibling);
    const int kept = last_page && at == capacity ? capacity : capacity / 2;
    for (int i = kept; i < capacity; ++i) page.Move(*sibling, i, i - kept);
    sibling->height = page.height;
    sibling->count = static_cast<int16_t>(capacity - kept);
    page.count = static_cast<int16_t>(kept);
    auto& value = at < kept ? page.Open(at, key) : sibling->Open(at - kept, key);
    insertion.sibling_key = sibling->keys[0];
    return value;
  }

  static Insertion Insert(Link& link, uint64_t key, bool last_page) {
    if (link->height == 0) {
      auto& leaf = link.template Own<Leaf>();
      const int at = leaf.CountBelow(key);
      Insertion insertion;
      insertion.added = at == leaf.count || leaf.keys[at] != key;
      insertion.value =
          insertion.added ? &OpenOrSplit(leaf, at, key, last_page, insertion) : &leaf.values[at];
      return insertion;
    }
    auto& branch = link.template Own<Branch>();
    const int at = branch.ChildFor(key);
    Child& child = branch.values[at];
    Insertion insertion = Insert(child.page, key, last_page && at + 1 == branch.count);
    child.size += insertion.added;
    if (insertion.sibling) {
      Child split{SizeOf(*insertion.sibling), std::exchange(insertion.sibling, Link())};
      child.size -= split.size;
      OpenOrSplit(branch, at + 1, insertion.sibling_key, last_page, insertion) = std::move(split);
    }
    return insertion;
  }

  // Pages are freed once they are empty, and never merged.
  static void Remove(Link& link, uint64_t key) {
    if (link->height == 0) {
      auto& leaf = link.template Own<Leaf>();
      leaf.Close(leaf.CountBelow(key));
    } else {
      auto& branch = link.template Own<Branch>();
      const int at = branch.ChildFor(key);
      Remove(branch.values[at].page, key);
      if (--branch.values[at].size == 0) branch.Close(at);
    }
    if (link->count == 0) link = Link();
  }

  static void OwnAll(Link& link) {
    if (link->height == 0) {
      link.template Own<Leaf>();
      return;
    }
    auto& branch = link.template Own<Branch>();
    for (int i = 0; i < branch.count; ++i) OwnAll(branch.values[i].page);
  }

  // The pages of a map that a comparison has yet to pass, the next one last.
  struct Cursor {
    explicit Cursor(const SharedMap& map) {
      if (map.root_) pages.push_back(map.root_.get());
    }
    [[nodiscard]] const Page* page() const { return pages.empty() ? nullptr : pages.back(); }
    [[nodiscard]] int height() const { return pages.empty() ? 0 : pages.back()->height; }
    [[nodiscard]] const Leaf& leaf() const { return static_cast<const Leaf&>(*pages.back()); }
    [[nodiscard]] uint64_t key() const { return leaf().keys[at]; }
    void SkipPage() {
      pages.pop_back();
      at = 0;
    }
    void Descend() {
      const auto& branch = static_cast<const Branch&>(*pages.back());
      pages.pop_back();
      for (int i = branch.count; i-- > 0;) pages.push_back(branch.values[i].page.get());
    }
    const T* Take() {
      const T* value = &leaf().values[at];
      if (++at == leaf().count) SkipPage();
      return value;
    }

    std::vector<const Page*> pages;
    int at = 0;  // Within the next page, if that is a leaf.
  };

  template <typename Visit>
  static void Compare(Cursor from, Cursor to, const Visit& visit) {
    while (from.page() != nullptr || to.page() != nullptr) {
      if (from.page() == to.page() && from.at == to.at) {
        from.SkipPage();
        to.SkipPage();
      } else if (from.height() > 0 || to.height() > 0) {
        (from.height() >= to.height() ? from : to).Descend();
      } else {
        const bool in_both = from.page() != nullptr && to.page() != nullptr;
        const bool in_from = in_both ? from.key() <= to.key() : from.page() != nullptr;
        const bool in_to = in_both ? to.key() <= from.key() : to.page() != nullptr;
        const uint64_t key = in_from ? from.key() : to.key();
        const T* before = in_from ? from.Take() : nullptr;
        const T* after = in_to ? to.Take() : nullptr;
        if (!in_from || !in_to || !(*before == *after)) visit(key, before, after);
      }
    }
  }

  Link root_;
};

// A SharedMap that can be written to as a std::vector is. Any access through one that is not const
// counts as a change, so read through a const reference.
template <typename T>
class SharedVector : public SharedMap<T> {
  using Map = SharedMap<T>;

 public:
  using iterator = typename Map::template Iterator<T>;
  using Map::at;
  using Map::back;
  using Map::begin;
  using Map::end;
  using Map::front;
  using Map::operator[];

  T& operator[](size_t position) { return this->Mutable(this->KeyAt(position)); }
  T& at(size_t position) { return (*this)[this->Checked(position)]; }
  T& front() { return (*this)[0]; }
  T& back() { return (*this)[this->size() - 1]; }
  iterator begin() { return this->MutableBegin(); }
  iterator end() { return {}; }

  T& emplace_back(T value = T()) {
    this->push_back(std::move(value));
    return back();
  }
};

}  // namespace remora
