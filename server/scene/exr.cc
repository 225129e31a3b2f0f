#include "server/scene/exr.h"

#include <Iex.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputFile.h>
#include <openexr.h>

#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// The library decodes a chunk, with all its channels, in buffers of its own. One may be as large as
// the image with four floats a texel, or this large. More lets a few bytes of header claim memory;
// less refuses small files with many layers.
constexpr uint64_t kChunkBytesOfTexel = 16;
constexpr uint64_t kAnyChunkBytes = 64 << 20;

absl::Status Unreadable(std::string_view why) {
  return absl::InvalidArgumentError(
      absl::StrCat("can't be read as OpenEXR: ", std::string(why.substr(0, why.find('\n')))));
}

class MemoryStream final : public Imf::IStream {
 public:
  explicit MemoryStream(std::string_view file) : IStream("sky"), file_(file) {}

  bool read(char* out, int count) override {
    if (count < 0 || next_ > file_.size() || static_cast<size_t>(count) > file_.size() - next_) {
      throw Iex::InputExc("The file is cut short.");
    }
    next_ += file_.copy(out, count, next_);
    return next_ < file_.size();
  }
  uint64_t tellg() override { return next_; }
  void seekg(uint64_t position) override { next_ = position; }

 private:
  std::string_view file_;
  uint64_t next_ = 0;
};

// The library's C half holds a header's lengths against the size of the file, which its C++ half
// does not. But before version 3.2 only the latter decodes DWA.
absl::Status CheckHeader(std::string_view file,
                         absl::FunctionRef<absl::Status(int64_t, int64_t)> check_size) {
  exr_context_initializer_t source{};
  source.size = sizeof(source);
  source.user_data = &file;
  source.error_handler_fn = [](exr_const_context_t, exr_result_t, const char*) {};
  source.size_fn = [](exr_const_context_t, void* bytes) {
    return static_cast<int64_t>(static_cast<std::string_view*>(bytes)->size());
  };
  source.read_fn = [](exr_const_context_t, void* bytes, void* out, uint64_t count, uint64_t at,
                      exr_stream_error_func_ptr_t) {
    const auto& all = *static_cast<std::string_view*>(bytes);
    return static_cast<int64_t>(all.copy(static_cast<char*>(out), count, std::min(at, all.size())));
  };
  exr_context_t context = nullptr;
  if (exr_start_read(&context, "sky", &source) != EXR_ERR_SUCCESS) {
    return Unreadable("its header is damaged or cut short");
  }
  int parts = 0;
  exr_storage_t storage{};
  exr_attr_box2i_t box{};
  uint64_t chunk_bytes = 0;
  exr_get_count(context, &parts);
  exr_get_storage(context, 0, &storage);
  exr_get_data_window(context, 0, &box);
  exr_get_chunk_unpacked_size(context, 0, &chunk_bytes);
  exr_finish(&context);

  if (parts != 1) return Unreadable("it has several parts, and a sky has one");
  if (storage != EXR_STORAGE_SCANLINE && storage != EXR_STORAGE_TILED) {
    return Unreadable("it is a deep image");
  }
  const int64_t width = int64_t{box.max.x} - box.min.x + 1;
  const int64_t height = int64_t{box.max.y} - box.min.y + 1;
  if (absl::Status status = check_size(width, height); !status.ok()) return status;
  if (chunk_bytes > std::max(kAnyChunkBytes, kChunkBytesOfTexel * width * height)) {
    return Unreadable("it has too many channels, or tiles that are too large");
  }
  return absl::OkStatus();
}

// Throws what the library does.
absl::StatusOr<Panorama> ReadTexels(std::string_view file) {
  MemoryStream stream(file);
  Imf::InputFile input(stream, /*numThreads=*/0);
  const Imf::ChannelList& channels = input.header().channels();
  const bool is_grey = channels.begin() != channels.end() && ++channels.begin() == channels.end();
  const Imath::Box2i box = input.header().dataWindow();
  Panorama panorama{box.size().x + 1, box.size().y + 1, {}};
  panorama.texels.resize(static_cast<size_t>(panorama.width) * panorama.height);

  Imf::FrameBuffer slices;
  for (int c = 0; c < (is_grey ? 1 : 3); ++c) {
    const std::string name = is_grey ? channels.begin().name() : std::string(1, "RGB"[c]);
    if (channels.findChannel(name) == nullptr) return Unreadable("it has no channel " + name);
    slices.insert(name, Imf::Slice::Make(Imf::FLOAT, &panorama.texels[0][c], box, sizeof(glm::vec3),
                                         sizeof(glm::vec3) * panorama.width));
  }
  input.setFrameBuffer(slices);
  input.readPixels(box.min.y, box.max.y);
  if (is_grey) {
    for (glm::vec3& texel : panorama.texels) texel = glm::vec3(texel.r);
  }
  return panorama;
}

}  // namespace

absl::StatusOr<Panorama> DecodeExr(std::string_view file,
                                   absl::FunctionRef<absl::Status(int64_t, int64_t)> check_size) {
  if (absl::Status status = CheckHeader(file, check_size); !status.ok()) return status;
  try {
    return ReadTexels(file);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("does not fit in memory");
  } catch (const std::exception& error) {
    return Unreadable(error.what());
  }
}

}  // namespace remora
