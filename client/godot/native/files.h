// Godot's paths, for a library that knows only the system's.
#pragma once

#include <string>

namespace remora::godot {

// The system's path of a file under res:// or user://. Any other path stays as it is. A file in an
// exported game's pack is first copied to user://remora/, unless an earlier run has done so.
// Throws std::invalid_argument.
std::string SystemPath(const std::string& path);

}  // namespace remora::godot
