// The nodes, lights or materials of a scene, with the indices that edits find them by.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/scene/scene.h"

namespace remora {

struct StoredAsset;

// A mesh, a material or a texture, as edits know it.
struct Content {
  uint32_t id = 0;
  std::string name;
  uint32_t index = 0;  // Into the scene's array of its kind.
  // A mesh's geometries or a texture's image. None while it is as the scene's file has it.
  std::vector<std::shared_ptr<const StoredAsset>> assets;

  bool operator==(const Content&) const = default;
};

// Finds, adds and removes things in logarithmic time, and is copied in constant time. `T` is Node,
// Light or Content. Each thing has a serial number, which tells the order that they came in.
// A number is never used again, so a thing that is removed and put back has a new one.
template <typename T>
class Catalog {
 public:
  // The keys of `items` become their serial numbers.
  explicit Catalog(SharedVector<T> items);

  // By serial number.
  [[nodiscard]] const SharedVector<T>& items() const { return items_; }
  [[nodiscard]] const T& operator[](uint64_t serial) const { return *items_.Find(serial); }
  [[nodiscard]] uint64_t next_serial() const { return next_serial_; }

  // The caller must leave the id, the name and the carrier as they are.
  T& Mutable(uint64_t serial) { return items_.Mutable(serial); }

  // Null if nothing has the id.
  [[nodiscard]] const uint64_t* SerialOf(uint32_t id) const { return by_id_.Find(id); }
  [[nodiscard]] const T& ById(uint32_t id) const { return (*this)[*SerialOf(id)]; }

  // A serial number, by the rules of Target in edit.proto. An error calls the thing a `kind`. Of
  // those that share a name, only the ones whose ids have the lowest `rank` count, and none whose
  // rank is negative.
  [[nodiscard]] absl::StatusOr<uint64_t> Find(
      const char* kind, uint32_t id, const std::string& name,
      absl::FunctionRef<int(uint32_t id)> rank = [](uint32_t) { return 0; }) const;

  [[nodiscard]] bool Has(const std::string& name) const;

  // The serial numbers, in order, of the things with a name and of a node's children or lights.
  [[nodiscard]] std::vector<uint64_t> Named(const std::string& name) const;
  [[nodiscard]] std::vector<uint64_t> CarriedBy(uint32_t node) const;

  // `name` with the least number above `number` that nothing has yet, as in "Chair.001". It sets
  // `number` to that one.
  [[nodiscard]] std::string FreshName(const std::string& name, uint32_t& number) const;

  uint64_t Add(T item);
  void Remove(uint64_t serial);

 private:
  SharedVector<T> items_;
  uint64_t next_serial_;
  // These give serial numbers. The last two have the thing's id in the low half of a key, and a
  // hash of its name, or its carrier's id, in the high half.
  SharedMap<uint64_t> by_id_;
  SharedMap<uint64_t> by_name_;
  SharedMap<uint64_t> by_carrier_;
  // How many things have a name like "Chair.001", by a hash of "Chair" and then the number.
  SharedMap<uint64_t> numbered_;
};

}  // namespace remora
