#include "server/scene/gltf/document.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "proto/wording/uri_escapes.h"
#include "proto/wording/wrong_kind.h"
#include "server/scene/gltf/meshopt.h"
#include "server/scene/text.h"

namespace remora::gltf {
namespace {

// A damaged file can have a warning for every texture, which would flood the log.
constexpr size_t kMaxWarnings = 50;
// A .gltf must open its JSON within this many bytes, so that a large file of another kind is
// refused without being searched.
constexpr size_t kMaxBytesBeforeJson = 4096;

constexpr std::string_view kKnownExtensions[] = {
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_transform",
    // These change nothing that Lambertian bounces depend on.
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_dispersion",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
};

[[noreturn]] void RefuseFile(const std::string& why) {
  throw Error(why, absl::StatusCode::kInvalidArgument);
}

// For a file that is not what it should be. It returns if the file is of no kind that has a name.
void RefuseOtherKind(const std::string& subject, std::string_view file, FileKind wanted) {
  const absl::Status status = NameWrongKind(subject, file, wanted);
  if (!status.ok()) RefuseFile(std::string(status.message()));
}

uint32_t WordAt(std::string_view bytes, size_t offset) {
  if (bytes.size() < offset + 4) RefuseFile("the file is cut short");
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, 4);
  return word;
}

struct Chunks {
  std::string_view json;
  std::string_view binary;
};

Chunks SplitGlb(std::string_view file) {
  if (WordAt(file, 4) != 2) {
    RefuseFile(absl::StrCat("the file is binary glTF version ", WordAt(file, 4), ", not 2"));
  }
  const uint32_t length = WordAt(file, 8);
  if (length > file.size()) {
    RefuseFile(
        absl::StrCat("the file is cut short: it has ", file.size(), " of ", length, " bytes"));
  }
  Chunks chunks;
  for (uint64_t at = 12; at + 8 <= length; at += 8 + uint64_t{WordAt(file, at)}) {
    if (at + 8 + WordAt(file, at) > length) RefuseFile("a chunk runs past the end of the file");
    const std::string_view type = file.substr(at + 4, 4);
    const std::string_view content = file.substr(at + 8, WordAt(file, at));
    if (type == "JSON") chunks.json = content;
    if (type.starts_with("BIN")) chunks.binary = content;
  }
  return chunks;
}

absl::StatusOr<FileContent> DecodeDataUri(std::string_view uri) {
  const size_t comma = uri.find(',');
  auto content = std::make_shared<std::string>();
  if (comma == std::string_view::npos || !uri.substr(0, comma).ends_with(";base64") ||
      !absl::Base64Unescape({uri.data() + comma + 1, uri.size() - comma - 1}, content.get())) {
    return absl::InvalidArgumentError("is not valid base64");
  }
  return content;
}

}  // namespace

Document::Document(std::string_view file, FileSource source, const SceneLimits& limits)
    : source_(std::move(source)), limits_(limits) {
  const bool binary = file.starts_with("glTF");
  const std::string_view start = file.substr(0, kMaxBytesBeforeJson);
  const size_t first = start.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (!binary && (first == start.npos || start[first] != '{' || start.find('\0') == first + 1)) {
    RefuseOtherKind("the file", file, FileKind::kScene);
    RefuseFile("the file is neither a .gltf in UTF-8 nor a .glb");
  }
  const Chunks chunks = binary ? SplitGlb(file) : Chunks{file, {}};
  tree_ = Json::Parse(chunks.json, limits);
  binary_chunk_ = chunks.binary;

  const Json version = root()["asset"]["version"];
  if (!version) {
    RefuseOtherKind("the file", file, FileKind::kScene);
    version.Fail("is missing, so this is not glTF");
  }
  if (!version.String().starts_with("2.")) {
    version.Fail(absl::StrCat("is ", Quoted(version.String()), "; only glTF 2 is supported"));
  }
}

void Document::CheckRequiredExtensions(bool ignore_unknown) {
  const Json required = root()["extensionsRequired"];
  for (size_t i = 0; i < required.size(); ++i) {
    if (std::ranges::count(kKnownExtensions, required[i].String()) != 0) continue;
    const std::string fault =
        absl::StrCat("the scene requires the extension ", Quoted(required[i].String()),
                     ", which is not supported");
    if (!ignore_unknown) {
      RefuseFile(fault +
                 "; with --ignore-required-extensions, remora-server and remora-bake load "
                 "a world's scene all the same (remora takes it after --server-flag=)");
    }
    Warn(fault + " and is ignored, so what needs it may be missing or wrong");
  }
}

Json Document::Follow(const Json& index, std::string_view array) const {
  const Json elements = root()[array];
  return elements[index.IndexInto(elements)];
}

absl::StatusOr<FileContent> Document::FetchFile(std::string_view uri) {
  if (uri.find("://") != std::string_view::npos) {
    return absl::InvalidArgumentError("is a URL, and only files are read");
  }
  std::string path = UnescapeUri(uri);
  if (path.find('\0') != std::string::npos) return absl::InvalidArgumentError("is no file name");
  std::ranges::replace(path, '\\', '/');
  auto content = source_(path);
  // Some exporters don't escape, so "a%20b.bin" may be the file's very name.
  if (absl::IsNotFound(content.status()) && path != uri) {
    if (auto literal = source_(std::string(uri)); literal.ok()) return literal;
  }
  return content;
}

absl::StatusOr<std::string_view> Document::Fetch(const Json& uri) {
  const std::string_view text = uri.String();
  FileContent& kept = fetched_[text];
  if (!kept) {
    const bool inline_data = text.starts_with("data:");
    const auto content = inline_data ? DecodeDataUri(text) : FetchFile(text);
    if (!content.ok()) {
      return absl::Status(
          content.status().code(),
          absl::StrCat(inline_data ? "" : Quoted(text) + " ", content.status().message()));
    }
    kept = *content;
    Charge(kept->size());
  }
  return *kept;
}

std::string_view Document::Slice(const Json& range) {
  const size_t index = range["buffer"].IndexInto(root()["buffers"]);
  if (!buffers_.contains(index)) {
    const Json buffer = root()["buffers"][index];
    const Json uri = buffer["uri"];
    if (!uri && (index != 0 || binary_chunk_.empty())) uri.Fail("is missing");
    const auto bytes = uri ? Fetch(uri) : binary_chunk_;
    if (!bytes.ok()) uri.Fail(std::string(bytes.status().message()));
    const uint64_t length = buffer["byteLength"].Count();
    const bool is_file = !uri.String("data:").starts_with("data:");
    const std::string name = is_file ? Quoted(uri.String()) : "it";
    // A web page, or a pointer in place of a small buffer, is long enough to be read as numbers.
    if (is_file && bytes->size() != length) {
      RefuseOtherKind(absl::StrCat(buffer.place(), " ", name), *bytes, FileKind::kBuffer);
    }
    if (bytes->size() < length) {
      buffer.Fail(
          absl::StrCat("is cut short: ", name, " has ", bytes->size(), " of ", length, " bytes"));
    }
    buffers_[index] = *bytes;
  }
  const std::string_view buffer = buffers_[index];
  const uint64_t offset = range["byteOffset"].Count(0);
  const uint64_t length = range["byteLength"].Count();
  if (offset + length > buffer.size()) {
    range.Fail(absl::StrCat("runs past the end of buffers[", index, "]"));
  }
  return buffer.substr(offset, length);
}

std::string_view Document::View(const Json& index) {
  const Json view = Follow(index, "bufferViews");
  for (const char* name : {"KHR_meshopt_compression", "EXT_meshopt_compression"}) {
    const Json meshopt = view.Extension(name);
    if (!meshopt) continue;
    std::string& out = decompressed_[index.Count()];
    if (out.empty()) {
      out = DecodeMeshopt(meshopt, Slice(meshopt), [&](uint64_t bytes) { Charge(bytes); });
    }
    return out;
  }
  return Slice(view);
}

void Document::Charge(uint64_t bytes) {
  charged_bytes_ += bytes;
  root().CheckLimit(charged_bytes_, limits_.decoded_bytes, "decoded bytes or more");
}

void Document::Warn(std::string warning) {
  if (++warning_count_ <= kMaxWarnings) warnings_.push_back(std::move(warning));
}

std::vector<std::string> Document::TakeWarnings() {
  if (warning_count_ > kMaxWarnings) {
    warnings_.push_back(absl::StrCat("and ", warning_count_ - kMaxWarnings, " more warnings"));
  }
  return std::move(warnings_);
}

}  // namespace remora::gltf
