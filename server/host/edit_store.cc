#include "server/host/edit_store.h"

#include <sqlite3.h>

#include <algorithm>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"

namespace remora {
namespace {

constexpr int kApplicationId = 0x524d4544;  // "RMED"
constexpr int kVersion = 1;

// A longer record is cut into several. SQLite holds no value over 1 GB, and much shorter ones would
// cost more rows.
constexpr size_t kRecordBytes = 16 << 20;

// An exclusive lock is never given back, so it keeps a second server out. A rollback journal leaves
// all that is committed in the one file, which is what people copy. The journal keeps a little of
// its room, so that small edits are still saved on a disk that has just filled.
constexpr const char* kSettings =
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL;"
    "PRAGMA journal_size_limit = 65536; PRAGMA temp_store = MEMORY";

constexpr const char* kSchema =
    "CREATE TABLE IF NOT EXISTS origin"
    " (id BLOB, edits_flag BLOB, imported BLOB, is_edited INTEGER, checksum BLOB);"
    "CREATE TABLE IF NOT EXISTS records (number INTEGER PRIMARY KEY, record BLOB);"
    "CREATE TABLE IF NOT EXISTS assets (id BLOB PRIMARY KEY, frame BLOB)";

absl::Status LastError(sqlite3* database) {
  const int code = sqlite3_errcode(database);
  const int number = sqlite3_system_errno(database);
  if (code == SQLITE_FULL) return absl::ResourceExhaustedError("the disk is full");
  if (code == SQLITE_BUSY) return absl::AlreadyExistsError(sqlite3_errmsg(database));
  if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) {
    return absl::UnavailableError(number != 0 ? std::generic_category().message(number)
                                              : sqlite3_errmsg(database));
  }
  const bool is_damage = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
  return {is_damage ? absl::StatusCode::kDataLoss : absl::StatusCode::kUnavailable,
          sqlite3_errmsg(database)};
}

absl::Status Execute(sqlite3* database, const std::string& script) {
  const int code = sqlite3_exec(database, script.c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : LastError(database);
}

using Row = std::vector<std::string>;  // A number is given in decimal.

// Runs one statement with blobs for its parameters.
absl::StatusOr<std::vector<Row>> Query(sqlite3* database, const std::string& sql,
                                       const std::vector<std::string_view>& parameters = {}) {
  sqlite3_stmt* statement = nullptr;
  int code = sqlite3_prepare_v2(database, sql.c_str(), -1, &statement, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  for (int i = 0; code == SQLITE_OK && i < std::ssize(parameters); ++i) {
    code = sqlite3_bind_blob64(statement, i + 1, parameters[i].data(), parameters[i].size(),
                               SQLITE_STATIC);
  }
  if (code != SQLITE_OK) return LastError(database);
  std::vector<Row> rows;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    Row& row = rows.emplace_back(sqlite3_column_count(statement));
    for (int i = 0; i < std::ssize(row); ++i) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, i));
      if (bytes != nullptr) row[i].assign(bytes, sqlite3_column_bytes(statement, i));
    }
  }
  if (code != SQLITE_DONE) return LastError(database);
  return rows;
}

void Extend(std::string& chain, std::string_view record) {
  chain = Sha256(absl::StrCat(chain, Sha256(record)));
}

// SQLite has no checksums of its own.
std::string Checksum(const StoreOrigin& origin, const std::string& chain) {
  return Sha256(absl::StrCat(Sha256(origin.id), Sha256(origin.edits_flag), Sha256(origin.imported),
                             origin.is_edited ? "1" : "0", chain));
}

std::vector<std::string> Pieces(const v1::EditRecord& record) {
  if (record.ByteSizeLong() <= kRecordBytes) return {record.SerializeAsString()};
  v1::EditRecord piece;
  *piece.mutable_originals() = record.originals();
  if (record.has_original_sky_nits()) {
    *piece.mutable_original_sky_nits() = record.original_sky_nits();
  }
  std::vector<std::string> pieces;
  for (auto edit = record.edits().begin(); edit != record.edits().end(); piece.Clear()) {
    piece.set_skipped(record.skipped());
    piece.set_scene_fingerprint(record.scene_fingerprint());
    for (size_t bytes = 0; bytes < kRecordBytes && edit != record.edits().end(); ++edit) {
      bytes += edit->ByteSizeLong();
      *piece.add_edits() = *edit;
    }
    pieces.push_back(piece.SerializeAsString());
  }
  return pieces;
}

absl::Status CannotUse(const std::filesystem::path& path, const absl::Status& cause) {
  if (absl::IsAlreadyExists(cause)) {
    return absl::FailedPreconditionError(absl::StrCat(
        path.string(), " is in use by another server or world; give each a cache of its own"));
  }
  if (absl::IsDataLoss(cause)) {
    return absl::DataLossError(absl::StrCat(
        "the edits in ", path.string(), " are damaged (", cause.message(),
        "); restore the file, or move it away to start from the edits in the cache file"));
  }
  return {cause.code(),
          absl::StrCat("cannot keep edits in ", path.string(), ": ", cause.message())};
}

}  // namespace

std::string AsideName(const std::filesystem::path& file) {
  std::error_code ignored;
  std::string aside = file.string() + ".aside";
  for (int n = 2; std::filesystem::exists(aside, ignored); ++n) {
    aside = absl::StrCat(file.string(), ".aside", n);
  }
  return aside;
}

void EditStore::Closer::operator()(sqlite3* database) const { sqlite3_close(database); }

absl::StatusOr<std::unique_ptr<EditStore>> EditStore::Open(const std::filesystem::path& path) {
  auto store = std::make_unique<EditStore>();
  store->path_ = path;
  if (absl::Status status = store->Connect(); !status.ok()) return CannotUse(path, status);
  return store;
}

absl::Status EditStore::Connect() {
  written_ = {};
  sqlite3* opened = nullptr;
  // A relative name could be taken for a URI.
  std::error_code ignored;
  const int code = sqlite3_open_v2(std::filesystem::absolute(path_, ignored).c_str(), &opened,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  std::unique_ptr<sqlite3, Closer> database(opened);
  if (code != SQLITE_OK) return LastError(opened);
  if (sqlite3_db_readonly(opened, "main") != 0) {
    return absl::PermissionDeniedError("the file is read-only");
  }
  // The file shrinks with its edits. That can only be chosen while it is empty.
  const bool is_new = std::filesystem::file_size(path_, ignored) == 0;
  absl::Status status =
      Execute(opened, absl::StrCat(kSettings, is_new ? "; PRAGMA auto_vacuum = FULL" : "",
                                   "; BEGIN EXCLUSIVE; ROLLBACK"));
  // A full disk is for the first save to report. The lock is ours by then.
  if (!status.ok() && !absl::IsResourceExhausted(status)) return status;
  database_ = std::move(database);
  return absl::OkStatus();
}

bool EditStore::HasMoved() const {
  int moved = 0;
  sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

absl::StatusOr<std::optional<EditStore::Contents>> EditStore::Read() {
  auto contents = ReadTables();
  if (!contents.ok()) return CannotUse(path_, contents.status());
  return contents;
}

absl::StatusOr<std::optional<EditStore::Contents>> EditStore::ReadTables() {
  sqlite3* database = database_.get();
  const auto header = Query(
      database, "SELECT * FROM pragma_application_id, pragma_user_version, pragma_schema_version");
  if (!header.ok()) return header.status();
  const Row& marks = header->at(0);
  if (marks == Row{"0", "0", "0"}) return std::nullopt;
  if (marks[0] != absl::StrCat(kApplicationId)) return absl::DataLossError("it is no edit store");
  if (marks[1] != absl::StrCat(kVersion)) {
    return absl::UnimplementedError(
        absl::StrCat("it has version ", marks[1], ", and this release reads ", kVersion));
  }
  const auto soundness = Query(database, "PRAGMA integrity_check(1)");
  const auto origin =
      Query(database, "SELECT id, edits_flag, imported, is_edited, checksum FROM origin");
  const auto records = Query(database, "SELECT record FROM records ORDER BY number");
  auto assets = Query(database, "SELECT id, frame FROM assets");
  for (const absl::Status& status :
       {soundness.status(), origin.status(), records.status(), assets.status()}) {
    if (!status.ok()) return status;
  }
  if (*soundness != std::vector<Row>{{"ok"}} || origin->size() != 1) {
    return absl::DataLossError("its tables are broken");
  }

  const Row& row = origin->front();
  Contents contents{{row[0], row[1], row[2], row[3] == "1"}, {}};
  std::string chain;
  for (const Row& record : *records) Extend(chain, record[0]);
  if (Checksum(contents.origin, chain) != row[4]) return absl::DataLossError("a checksum is wrong");
  for (const Row& record : *records) {
    if (!contents.edits.records.emplace_back().ParseFromString(record[0])) {
      return absl::DataLossError("a record can't be read");
    }
  }
  std::ranges::stable_sort(contents.edits.records, {}, &v1::EditRecord::skipped);
  for (Row& stored : *assets) {
    absl::StatusOr<AssetRef> asset = DecodeAsset(std::move(stored[1]));
    if (!asset.ok() || (*asset)->id != stored[0]) return absl::DataLossError("an asset is wrong");
    contents.edits.assets.push_back(*std::move(asset));
  }
  return contents;
}

absl::Status EditStore::Insert(const SavedEdits& edits, std::string& chain, uint64_t& bytes) {
  sqlite3* database = database_.get();
  const std::string add_record = "INSERT INTO records (record) VALUES (?)";
  for (const v1::EditRecord& record : edits.records) {
    for (const std::string& piece : Pieces(record)) {
      if (const auto rows = Query(database, add_record, {piece}); !rows.ok()) return rows.status();
      Extend(chain, piece);
      bytes += piece.size();
    }
  }
  for (const AssetRef& asset : edits.assets) {
    const auto rows =
        Query(database, "INSERT OR IGNORE INTO assets VALUES (?, ?)", {asset->id, asset->frame});
    if (!rows.ok()) return rows.status();
  }
  return absl::OkStatus();
}

absl::Status EditStore::DropAssetsBut(const std::set<std::string>& ids) {
  const auto stored = Query(database_.get(), "SELECT id FROM assets");
  if (!stored.ok()) return stored.status();
  for (const Row& row : *stored) {
    if (ids.contains(row[0])) continue;
    const auto rows = Query(database_.get(), "DELETE FROM assets WHERE id = ?", {row[0]});
    if (!rows.ok()) return rows.status();
  }
  return absl::OkStatus();
}

absl::Status EditStore::Write(const StoreOrigin& origin, Written written,
                              absl::FunctionRef<absl::Status(Written&)> change) {
  sqlite3* database = database_.get();
  absl::Status status = Execute(database, "BEGIN");
  if (status.ok()) status = change(written);
  if (status.ok()) status = Execute(database, "DELETE FROM origin");
  if (status.ok()) {
    const std::string checksum = Checksum(origin, written.chain);
    status = Query(database,
                   absl::StrCat("INSERT INTO origin VALUES (?, ?, ?, ", origin.is_edited, ", ?)"),
                   {origin.id, origin.edits_flag, origin.imported, checksum})
                 .status();
  }
  if (status.ok()) status = Execute(database, "COMMIT");
  if (!status.ok()) Execute(database, "ROLLBACK").IgnoreError();  // SQLite may have done so.
  // A commit that failed may have reached the disk all the same, so nothing is appended to it.
  written_ = status.ok() ? std::move(written) : Written();
  return status;
}

absl::Status EditStore::Rewrite(const StoreOrigin& origin, const SavedEdits& own,
                                const SavedEdits& skipped) {
  if (HasMoved()) {
    if (absl::Status status = Connect(); !status.ok()) return status;
  }
  sqlite3* database = database_.get();
  std::set<std::string> asset_ids;
  for (const SavedEdits* edits : {&own, &skipped}) {
    for (const AssetRef& asset : edits->assets) asset_ids.insert(asset->id);
  }
  return Write(origin, {}, [&](Written& written) {
    absl::Status status = Execute(
        database, absl::StrCat(kSchema, "; PRAGMA application_id = ", kApplicationId,
                               "; PRAGMA user_version = ", kVersion, "; DELETE FROM records"));
    if (status.ok()) status = DropAssetsBut(asset_ids);
    if (status.ok()) status = Insert(own, written.chain, written.rewritten_bytes);
    if (status.ok()) status = Insert(skipped, written.chain, written.rewritten_bytes);
    return status;
  });
}

bool EditStore::CanAppend() const { return !written_.chain.empty() && !HasMoved(); }

absl::Status EditStore::Append(const StoreOrigin& origin, const SavedEdits& edits) {
  return Write(origin, written_, [&](Written& written) {
    return Insert(edits, written.chain, written.appended_bytes);
  });
}

absl::StatusOr<std::filesystem::path> EditStore::CopyAside() {
  // Copying the bytes would open the file a second time, and closing that would drop the lock.
  std::error_code ignored;
  const std::string aside = AsideName(path_);
  const auto rows = Query(database_.get(), "VACUUM INTO CAST(? AS TEXT)",
                          {std::filesystem::absolute(aside, ignored).native()});
  if (rows.ok()) return aside;
  std::filesystem::remove(aside, ignored);
  return absl::Status(rows.status().code(), absl::StrCat("cannot set aside ", path_.string(), ": ",
                                                         rows.status().message()));
}

}  // namespace remora
