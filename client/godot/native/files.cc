#include "client/godot/native/files.h"

#include <stdexcept>

#include "client/godot/native/variant.h"

namespace remora::godot {
namespace {

constexpr const char* kFolderOfCopies = "user://remora/";
constexpr int kFileAccessWrite = 2;

template <typename... Values>
Variant CallStatic(const char* class_name, const char* method, const Values&... values) {
  return Variant::Singleton("ClassDB").Call("class_call_static", {class_name, method, values...});
}

bool Exists(const std::string& path) {
  return CallStatic("FileAccess", "file_exists", path).ToBool();
}

std::string Digest(const std::string& path) {
  return CallStatic("FileAccess", "get_md5", path).ToString();
}

std::string Globalized(const std::string& path) {
  return Variant::Singleton("ProjectSettings").Call("globalize_path", {path}).ToString();
}

// DirAccess can't copy from a pack.
bool Copy(const std::string& from, const std::string& to) {
  const Variant bytes = CallStatic("FileAccess", "get_file_as_bytes", from);
  const Variant file = CallStatic("FileAccess", "open", to, kFileAccessWrite);
  if (!api.variant_booleanize(&file)) return false;
  file.Call("store_buffer", {bytes});
  file.Call("close");
  return Digest(to) == Digest(from);
}

// Another instance of the game may be reading the copy, so a new one takes its place in one step.
std::string CopyOutOfPack(const std::string& path) {
  const Variant text(path);
  std::string copy =
      kFolderOfCopies + text.Call("md5_text").ToString() + "-" + text.Call("get_file").ToString();
  if (Exists(copy) && Digest(copy) == Digest(path)) return copy;
  const std::string part =
      copy + "." + std::to_string(Variant::Singleton("OS").Call("get_process_id").ToInt());
  if (CallStatic("DirAccess", "make_dir_recursive_absolute", kFolderOfCopies).ToInt() == 0 &&
      Copy(path, part) && CallStatic("DirAccess", "rename_absolute", part, copy).ToInt() == 0) {
    return copy;
  }
  CallStatic("DirAccess", "remove_absolute", part);
  throw std::invalid_argument("can't copy " + path + " out of the game's pack to " +
                              Globalized(copy));
}

}  // namespace

std::string SystemPath(const std::string& path) {
  if (path.starts_with("uid://")) {
    const std::string named = CallStatic("ResourceUID", "uid_to_path", path).ToString();
    if (!named.starts_with("res://")) throw std::invalid_argument("no file has the id " + path);
    return SystemPath(named);
  }
  if (path.starts_with("user://")) return Globalized(path);
  if (!path.starts_with("res://")) return path;
  const bool is_packed = Globalized("res://").empty();
  if (!Exists(path)) {
    throw std::invalid_argument(
        path + (is_packed ? " is not in this exported game; add it to the export preset, under "
                            "Resources, \"Filters to export non-resource files\""
                          : " does not exist"));
  }
  // A project's folder may lack a file that a pack has added to it.
  const std::string global = Globalized(path);
  return !is_packed && Exists(global) ? global : Globalized(CopyOutOfPack(path));
}

}  // namespace remora::godot
