// The small pieces that all panels are made of.
#pragma once

#include <string>

#include "client/preview/window/gui.h"

namespace remora::preview {

inline constexpr ImU32 kGoodColor = IM_COL32(110, 200, 120, 255);
inline constexpr ImU32 kBusyColor = IM_COL32(240, 190, 80, 255);
inline constexpr ImU32 kBadColor = IM_COL32(245, 110, 100, 255);
inline constexpr ImU32 kCardColor = IM_COL32(20, 20, 20, 220);

// A press becomes a drag after this far. More delays a drag, and less turns clicks into drags.
inline constexpr float kDragThresholdPixels = 3;

// The width of the column of labels. Wider squeezes the widgets, and narrower cuts labels off.
inline constexpr float kLabelWidthEm = 6.8f;

// The height of a line of text: the unit of all sizes, so that they follow the desktop's scale.
inline float Em() { return ImGui::GetFontSize(); }

void Heading(const char* text);

// Puts a label to the left of the next widget, which fills the rest of the line.
void Label(const char* text);

// Dim text that wraps.
void Hint(const std::string& text);

// Explains the last widget while the pointer is on it.
void Tip(const std::string& text);

// One of `count` buttons that share a line. The next follows on that line unless it is the last.
bool RowButton(const char* text, int index, int count, bool enabled = true);

// The same, lit while it is `on`.
bool RowToggle(const char* text, int index, int count, bool on, bool enabled = true);

// A line of a list. Unlike in an ImGui label, no character of `text` means anything. The caller
// pushes an id.
bool ListRow(const std::string& text, bool selected, bool dim = false, float indent = 0);

// Fills the line. True when Enter is pressed in it.
bool TextField(const char* id, const char* hint, std::string& text);

// What is painted here lies over the picture, and under the panels and cards.
ImDrawList& PictureCanvas();

// A line of text on a dark plate, with the plate's `pivot`, from 0 to 1 each way, at a pixel.
void PaintLabel(ImDrawList& canvas, const std::string& text, vec2 pixel, vec2 pivot);

// Three significant digits and no exponent: "0.0123", "12.3", "12,345".
std::string Figure(double value);

}  // namespace remora::preview
