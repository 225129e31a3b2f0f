#include "proto/codec/compression.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// A smaller plane would not pay for its own code table. With a larger figure, planes of unlike
// bytes share one.
constexpr size_t kMinBlockBytes = 96;

// zstd's smallest window, and the largest that its decoders accept by default, as powers of two.
constexpr int kMinWindowLog = 10;
constexpr int kMaxWindowLog = 27;

using Compressor = std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>;
using Decompressor = std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>;

// With room for the output, compression fails only for want of memory.
size_t Compressed(size_t result) {
  if (ZSTD_isError(result) != 0) throw std::bad_alloc();
  return result;
}

}  // namespace

std::string Compress(std::string_view bytes, std::string_view dictionary) {
  const Compressor context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!dictionary.empty()) {
    // The window must reach back over the whole dictionary.
    const auto window_log = static_cast<int>(std::bit_width(bytes.size() + dictionary.size()));
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog,
                           std::clamp(window_log, kMinWindowLog, kMaxWindowLog));
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_refPrefix(context.get(), dictionary.data(), dictionary.size());
  }
  std::string frame(ZSTD_compressBound(bytes.size()), 0);
  frame.resize(Compressed(
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size())));
  frame.shrink_to_fit();
  return frame;
}

std::string CompressPlanes(std::span<const std::string> planes) {
  size_t total = 0;
  for (const std::string& plane : planes) total += plane.size();

  // Residuals are mostly noise, in which short matches cost more than they save.
  thread_local const Compressor kContext(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_reset(kContext.get(), ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_minMatch, 7);
  ZSTD_CCtx_setPledgedSrcSize(kContext.get(), total);

  std::string frame(ZSTD_compressBound(total) + 8 * planes.size(), 0);
  ZSTD_outBuffer out{frame.data(), frame.size(), 0};
  size_t unflushed = 0;
  for (const std::string& plane : planes) {
    unflushed += plane.size();
    ZSTD_EndDirective directive = unflushed >= kMinBlockBytes ? ZSTD_e_flush : ZSTD_e_continue;
    if (directive == ZSTD_e_flush) unflushed = 0;
    if (&plane == &planes.back()) directive = ZSTD_e_end;
    ZSTD_inBuffer in{plane.data(), plane.size(), 0};
    Compressed(ZSTD_compressStream2(kContext.get(), &out, &in, directive));
  }
  return frame.substr(0, out.pos);
}

absl::StatusOr<std::string> Decompress(std::string_view frame, size_t max_bytes,
                                       std::string_view dictionary) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN ||
      ZSTD_findFrameCompressedSize(frame.data(), frame.size()) != frame.size()) {
    return absl::DataLossError("not one whole zstd frame");
  }
  if (size > max_bytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a zstd frame holds ", size, " bytes, and the limit is ", max_bytes));
  }
  // A block takes 4 bytes at least, so a short frame can't make us allocate much.
  if (size / ZSTD_BLOCKSIZE_MAX > frame.size() / 4) {
    return absl::DataLossError("a zstd frame is too short for its stated size");
  }
  thread_local const Decompressor kContext(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_DCtx_reset(kContext.get(), ZSTD_reset_session_only);
  ZSTD_DCtx_refPrefix(kContext.get(), dictionary.data(), dictionary.size());
  std::string bytes(size, 0);
  const size_t written =
      ZSTD_decompressDCtx(kContext.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (written != size) {
    return absl::DataLossError(absl::StrCat("a damaged zstd frame: ", ZSTD_getErrorName(written)));
  }
  return bytes;
}

}  // namespace remora
