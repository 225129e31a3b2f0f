#include "proto/wording/wrong_kind.h"

#include <optional>
#include <string>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

using namespace std::string_view_literals;

struct WantedKind {
  const char* name;
  bool is_text;
};

WantedKind Describe(FileKind kind) {
  switch (kind) {
    case FileKind::kScene:
      return {"a glTF scene", true};
    case FileKind::kBuffer:
      return {"a glTF buffer", false};
    case FileKind::kImage:
      return {"a PNG, JPEG or WebP file", false};
    case FileKind::kPanorama:
      return {"a Radiance HDR or OpenEXR file", false};
    case FileKind::kEdits:
      return {"an edits file", true};
    case FileKind::kCache:
      return {"a Remora cache file", false};
    case FileKind::kPoints:
      return {"a table of points", true};
    case FileKind::kConfig:
      return {"a server's config file", true};
    case FileKind::kTokens:
      return {"a server's tokens file", true};
    case FileKind::kSecret:
      return {"a file with one token or key", true};
    case FileKind::kPem:
      break;
  }
  return {"a PEM file", true};
}

struct FoundKind {
  const char* name;
  const char* advice;
  std::optional<FileKind> own{};  // If Remora takes such files somewhere.
  bool is_encoding = false;
};

// A file's first bytes.
class FileHead {
 public:
  explicit FileHead(std::string_view file) : bytes_(file.substr(0, kFileKindBytes)), text_(bytes_) {
    if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);
    text_ = WithoutLeadingSpace(text_);
  }

  [[nodiscard]] bool Starts(std::string_view magic) const { return bytes_.starts_with(magic); }
  [[nodiscard]] bool Has(std::string_view part) const { return bytes_.find(part) != kNowhere; }

  // These skip a byte-order mark and white space.
  [[nodiscard]] bool IsBlank() const { return text_.empty() && bytes_.size() < kFileKindBytes; }
  [[nodiscard]] bool Opens(std::string_view words) const { return text_.starts_with(words); }
  [[nodiscard]] bool HasLine(const std::string& start) const {
    return !Has("\0"sv) && (Opens(start) || Has("\n" + start));
  }
  [[nodiscard]] bool HasJsonKey(const std::string& key) const {
    const size_t at = text_.find('"' + key + '"');
    return Opens("{") && at != kNowhere &&
           WithoutLeadingSpace(text_.substr(at + key.size() + 2)).starts_with(':');
  }

  // Without a byte-order mark, it shows in the zero that goes with each ASCII character.
  [[nodiscard]] bool IsUtf16() const {
    if (Starts("\xff\xfe") || Starts("\xfe\xff")) return true;
    const std::string_view start = bytes_.substr(0, kUtf16SampleBytes);
    const size_t zero = Starts("\0"sv) ? 0 : 1;
    for (size_t i = 0; i < start.size(); ++i) {
      if (i % 2 == zero ? start[i] != 0 : static_cast<uint8_t>(start[i]) < '\t') return false;
    }
    return start.size() >= 4;
  }

 private:
  static constexpr size_t kNowhere = std::string_view::npos;
  // Fewer take more binary files for text, and more meet a letter that is not Latin.
  static constexpr size_t kUtf16SampleBytes = 16;

  static std::string_view WithoutLeadingSpace(std::string_view text) {
    const size_t first = text.find_first_not_of(" \t\r\n");
    return first == kNowhere ? "" : text.substr(first);
  }

  std::string_view bytes_;
  std::string_view text_;
};

// What a failed checkout, download or export leaves under the file's name.
std::optional<FoundKind> FindStandIn(const FileHead& head) {
  if (head.IsBlank()) return {{"empty", "save, export or download it again"}};
  if (head.Opens("version https://git-lfs")) {
    return {{"a Git LFS pointer", "run `git lfs pull` to fetch the file itself"}};
  }
  if (head.Opens("<!DOCTYPE html") || head.Opens("<!doctype html") ||
      (head.Opens("<") && (head.Has("<html") || head.Has("<HTML")))) {
    return {{"an HTML page", "its download may have failed, so fetch the raw file again"}};
  }
  return std::nullopt;
}

std::optional<FoundKind> FindForeignKind(const FileHead& head) {
  constexpr const char* kExport = "Remora reads scenes as glTF 2.0, so export it as a .glb";
  constexpr const char* kPacked = "export a Blender file as a .glb, and unpack any other";
  constexpr const char* kCsv = "Remora reads tables as text, so save it as \"CSV UTF-8\"";
  const bool zip = head.Starts("PK\3\4");
  if (head.Starts("BLENDER")) return {{"a Blender file", kExport}};
  // Blender compressed with gzip before 3.0. Only unpacking would tell its files from others.
  if (head.Starts("\x28\xb5\x2f\xfd"))
    return {{"a compressed Blender file or other zstd data", kPacked}};
  if (head.Starts("\x1f\x8b\x08"))
    return {{"a compressed Blender file or other gzip data", kPacked}};
  if (head.Starts("Kaydara FBX") || head.Opens("; FBX")) return {{"an FBX file", kExport}};
  if ((head.HasLine("v ") && !head.HasLine("v =")) || head.HasLine("mtllib "))
    return {{"a Wavefront OBJ file", kExport}};
  if (head.Starts("PXR-USDC") || head.Opens("#usda")) return {{"a USD file", kExport}};
  if (zip && (head.Has(".usdc") || head.Has(".usda"))) return {{"a USDZ file", kExport}};
  if (zip && (head.Has("xl/") || head.Has("opendocument.spreadsheet"))) {
    return {{"a spreadsheet", kCsv}};
  }
  if (zip) return {{"a zip archive", "unpack it, and give the file that is in it"}};
  if (head.Starts("\xd0\xcf\x11\xe0")) {
    return {{"an old Excel spreadsheet or a 3ds Max file",
             "save a table as \"CSV UTF-8\", and export a scene as a .glb"}};
  }
  if (head.Starts("\xff\xfe\0\0"sv)) return {{"UTF-32", "save it as UTF-8", {}, true}};
  if (head.IsUtf16()) return {{"UTF-16", "save it as UTF-8", {}, true}};
  return std::nullopt;
}

std::optional<FoundKind> FindOwnKind(const FileHead& head) {
  const auto own = [](FileKind kind, const char* advice) {
    return FoundKind{Describe(kind).name, advice, kind};
  };
  if (head.Starts("\x89REMORA")) {
    return own(
        FileKind::kCache,
        "`remora probe`, `render` and `view` open it, and remora-server takes it as --cache");
  }
  if (head.Starts("SQLite format 3")) {
    return {{"an SQLite database, like a server's store of edits (NAME.remora.edits)",
             "remora-server finds that by itself, beside its --cache NAME.remora"}};
  }
  if (head.HasJsonKey("edits")) {
    return own(FileKind::kEdits, "give it to --edits, or to `remora edit --file`");
  }
  if (head.Starts("glTF") || head.HasJsonKey("asset") || head.HasJsonKey("accessors")) {
    return own(FileKind::kScene, "give it as the scene, under a name that ends in .gltf or .glb");
  }
  if (head.Starts("\x89PNG") || head.Starts("\xff\xd8\xff") ||
      (head.Starts("RIFF") && head.Has("WEBPVP8"))) {
    return {{"an ordinary image", "it can be a texture, but a sky needs a .hdr or .exr",
             FileKind::kImage}};
  }
  if (head.Starts("#?R") || head.Starts("\x76\x2f\x31\x01")) {
    return {{"an HDR image", "it can be a sky's panorama, but a texture must be PNG, JPEG or WebP",
             FileKind::kPanorama}};
  }
  const bool tokens = head.HasLine("[[token]]") || head.HasLine("[[signing-key]]");
  const bool worlds = head.HasLine("[worlds");
  if (tokens && !worlds) return own(FileKind::kTokens, "remora-server takes it as --tokens");
  if (worlds && !tokens) return own(FileKind::kConfig, "remora-server takes it as --config");
  if (head.Opens("x,y,z,")) return own(FileKind::kPoints, "`remora probe` takes it as --points");
  return std::nullopt;
}

}  // namespace

absl::Status NameWrongKind(std::string_view subject, std::string_view file, FileKind wanted,
                           absl::Status otherwise) {
  const FileHead head(file);
  std::optional<FoundKind> found = FindStandIn(head);
  // A buffer's numbers can look like anything short, and 16-bit indices like UTF-16.
  if (!found && wanted != FileKind::kBuffer) found = FindOwnKind(head);
  if (!found && wanted != FileKind::kBuffer) found = FindForeignKind(head);
  if (!found || found->own == wanted) return otherwise;

  const WantedKind kind = Describe(wanted);
  const std::string is = absl::StrCat(std::string(subject), subject.empty() ? "" : " ", "is ");
  if (found->is_encoding && !kind.is_text) {
    return absl::InvalidArgumentError(
        absl::StrCat(is, "text in ", found->name, ", not ", kind.name));
  }
  return absl::InvalidArgumentError(absl::StrCat(is, found->name, ", not ",
                                                 found->is_encoding ? "text in UTF-8" : kind.name,
                                                 "; ", found->advice));
}

}  // namespace remora
