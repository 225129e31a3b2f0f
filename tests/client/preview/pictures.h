// Reads and measures the pictures that the preview makes.
#pragma once

#include <string>

#include "client/preview/render_scene.h"

namespace remora::test {

// Each is empty if the file can't be read.
preview::Bitmap ReadPng(const std::string& path);
preview::FloatImage ReadExr(const std::string& path);
// A rectangle of the screen that Xvfb keeps in a file, with -fbdir, at depth 24.
preview::Bitmap ReadScreen(const std::string& path, ivec2 corner, ivec2 size);

// Of the colours, from 0 to 255.
vec3 MeanColor(const preview::Bitmap& bitmap);
float MeanDifference(const preview::Bitmap& a, const preview::Bitmap& b);

// The pixels that have just this colour.
int CountColor(const preview::Bitmap& bitmap, ivec3 color);

}  // namespace remora::test
