// The file that keeps a world's edits: an SQLite database, which docs/formats.md describes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/scene/saved_edits.h"

struct sqlite3;

namespace remora {

// Where the stored edits came from.
struct StoreOrigin {
  std::string id;          // Random. The cache files that are saved beside the store have it too.
  std::string edits_flag;  // The digest of the --edits that they began with.
  std::string imported;    // The digest of the last edits that were taken from a cache file.
  bool is_edited = false;  // They are more than --edits gave.
};

// Each write is whole and on disk when it returns, or has changed nothing. Not thread-safe.
class EditStore {
 public:
  struct Contents {
    StoreOrigin origin;
    SavedEdits edits;  // Those that were skipped come last.
  };

  // Holds a lock on the file until it is destroyed. FAILED_PRECONDITION if another has that.
  static absl::StatusOr<std::unique_ptr<EditStore>> Open(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Nothing if it was never written. DATA_LOSS if it is damaged.
  absl::StatusOr<std::optional<Contents>> Read();

  // Replaces all that it holds. Assets that it has already are not written again.
  absl::Status Rewrite(const StoreOrigin& origin, const SavedEdits& own, const SavedEdits& skipped);

  // Adds edits after its own. It takes a Rewrite first, and again if the file has been moved.
  [[nodiscard]] bool CanAppend() const;
  absl::Status Append(const StoreOrigin& origin, const SavedEdits& edits);

  // The size of the records: of the last Rewrite, and of those since.
  [[nodiscard]] uint64_t rewritten_bytes() const { return written_.rewritten_bytes; }
  [[nodiscard]] uint64_t appended_bytes() const { return written_.appended_bytes; }

  // Copies the file to an unused name beside it, which is the result.
  absl::StatusOr<std::filesystem::path> CopyAside();

 private:
  struct Written {
    std::string chain;  // A hash of all records, in order.
    uint64_t rewritten_bytes = 0;
    uint64_t appended_bytes = 0;
  };
  struct Closer {
    void operator()(sqlite3* database) const;
  };

  absl::Status Connect();
  [[nodiscard]] bool HasMoved() const;
  absl::StatusOr<std::optional<Contents>> ReadTables();
  absl::Status Write(const StoreOrigin& origin, Written written,
                     absl::FunctionRef<absl::Status(Written&)> change);
  absl::Status Insert(const SavedEdits& edits, std::string& chain, uint64_t& bytes);
  absl::Status DropAssetsBut(const std::set<std::string>& ids);

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, Closer> database_;
  Written written_;
};

// FILE.aside, or else the first of FILE.aside2, FILE.aside3 and so on that does not exist.
std::string AsideName(const std::filesystem::path& file);

}  // namespace remora
