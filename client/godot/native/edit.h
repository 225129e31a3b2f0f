// A script's dictionary as a RemoraEdit. Its keys are that struct's fields, and a value that is
// present is one that changes:
//
//   {"kind": "set_light", "id": 7, "light": {"intensity": 0.0}}
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "client/godot/native/geometry.h"
#include "client/godot/native/keys.h"
#include "remora/scene_types.h"

namespace remora::godot {

// It points into the dictionary's arrays, and into itself.
class Edit {
 public:
  explicit Edit(const Variant& dictionary);
  Edit(const Edit&) = delete;
  Edit& operator=(const Edit&) = delete;

  [[nodiscard]] const RemoraEdit& get() const { return edit_; }

 private:
  // The key, which now also sets a bit of the edit's `fields`.
  Key Field(RemoraField field, Key key);

  void ReadLight(const Variant& values);
  void ReadNode(const Variant& values);
  void ReadMaterial(const Variant& values);
  void ReadSky(const Variant& values);
  void ReadParts(const Variant& parts);
  void ReadPlacements(const Variant& placements);
  void ReadPixels(const Variant& pixels, bool is_panorama);

  RemoraEdit edit_;
  std::string new_name_;
  RemoraMaterialTextures textures_;
  std::deque<Geometry> geometries_;
  std::vector<RemoraMeshPart> parts_;
  std::vector<float> matrices_;
  RemoraPlacements placements_;
  RemoraPixels pixels_;
};

}  // namespace remora::godot
