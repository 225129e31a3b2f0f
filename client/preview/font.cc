#include "client/preview/font.h"

asm(".pushsection .rodata\n"
    "kRemoraFontBegin: .incbin \"" REMORA_FONT_PATH
    "\"\n"
    "kRemoraFontEnd:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const uint8_t kRemoraFontBegin[];
extern "C" [[gnu::visibility("hidden")]] const uint8_t kRemoraFontEnd[];

namespace remora::preview {

std::span<const uint8_t> FontFile() { return {&kRemoraFontBegin[0], &kRemoraFontEnd[0]}; }

}  // namespace remora::preview
