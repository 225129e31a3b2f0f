#include "server/scene/gltf/draco.h"

#include <draco/compression/decode.h>
#include <draco/compression/point_cloud/point_cloud_decoder.h>
#include <draco/core/varint_decoding.h>
#include <draco/metadata/metadata_decoder.h>

#include <cstring>
#include <optional>

#include "server/scene/text.h"

namespace remora::gltf {
namespace {

// A guess at the decoder's memory for each face or vertex, which counts against the scene's limit.
// Less lets a file take more memory than the limit says, and more refuses large meshes that fit.
constexpr uint64_t kDecodedBytesPerElement = 32;

Component DracoComponent(draco::DataType type, const Json& id) {
  switch (type) {
    case draco::DT_INT8:
      return Component::kInt8;
    case draco::DT_UINT8:
      return Component::kUint8;
    case draco::DT_INT16:
      return Component::kInt16;
    case draco::DT_UINT16:
      return Component::kUint16;
    case draco::DT_UINT32:
      return Component::kUint32;
    case draco::DT_FLOAT32:
      return Component::kFloat;
    default:
      id.Fail("has a component type that glTF lacks");
  }
}

// The larger of the numbers of faces and vertices that a stream begins with. Draco believes them,
// and one damaged byte there would cost it gigabytes and minutes.
std::optional<uint32_t> ClaimedSize(draco::DecoderBuffer buffer) {
  draco::DracoHeader header{};
  if (!draco::PointCloudDecoder::DecodeHeader(&buffer, &header).ok()) return std::nullopt;
  if (header.version_major != 2 || header.version_minor != 2) return std::nullopt;  // As glTF asks.
  draco::GeometryMetadata metadata;
  if ((header.flags & METADATA_FLAG_MASK) != 0 &&
      !draco::MetadataDecoder().DecodeGeometryMetadata(&buffer, &metadata)) {
    return std::nullopt;
  }
  uint8_t traversal = 0;
  uint32_t counts[2] = {};
  if ((header.encoder_method == draco::MESH_EDGEBREAKER_ENCODING && !buffer.Decode(&traversal)) ||
      !draco::DecodeVarint(&counts[0], &buffer) || !draco::DecodeVarint(&counts[1], &buffer)) {
    return std::nullopt;
  }
  return std::max(counts[0], counts[1]);
}

}  // namespace

DracoMesh::DracoMesh(Document& document, const Json& extension, uint64_t stated_size) {
  const std::string_view bytes = document.View(extension["bufferView"]);
  draco::DecoderBuffer buffer;
  buffer.Init(bytes.data(), bytes.size());
  const std::optional<uint32_t> size = ClaimedSize(buffer);
  if (!size) extension.Fail("is damaged, or not Draco 2.2");
  if (*size > stated_size) extension.Fail("is damaged: it is larger than its accessors say");
  document.Charge(kDecodedBytesPerElement * *size + bytes.size());
  auto decoded = draco::Decoder().DecodeMeshFromBuffer(&buffer);
  if (!decoded.ok()) extension.Fail("is damaged: " + Quoted(decoded.status().error_msg_string()));
  mesh_ = std::move(decoded).value();
}

Accessor DracoMesh::Indices() const {
  constexpr size_t kFaceBytes = 3 * sizeof(uint32_t);
  auto bytes = std::make_shared<std::string>(kFaceBytes * mesh_->num_faces(), '\0');
  for (uint32_t i = 0; i < mesh_->num_faces(); ++i) {
    const draco::Mesh::Face& face = mesh_->face(draco::FaceIndex(i));
    const uint32_t corners[] = {face[0].value(), face[1].value(), face[2].value()};
    std::memcpy(&(*bytes)[kFaceBytes * i], corners, kFaceBytes);
  }
  return {bytes, Component::kUint32, 1, false};
}

Accessor DracoMesh::Attribute(const Json& id, bool normalized) const {
  const draco::PointAttribute* attribute = mesh_->GetAttributeByUniqueId(id.Count());
  if (attribute == nullptr) id.Fail("is not in the compressed data");
  const Component component = DracoComponent(attribute->data_type(), id);
  const int width = attribute->num_components();
  if (width < 1 || width > 4) id.Fail("must have 1 to 4 components");

  const size_t stride = static_cast<size_t>(draco::DataTypeLength(attribute->data_type())) * width;
  auto bytes = std::make_shared<std::string>(stride * mesh_->num_points(), '\0');
  for (uint32_t i = 0; i < mesh_->num_points(); ++i) {
    const draco::AttributeValueIndex value = attribute->mapped_index(draco::PointIndex(i));
    if (value.value() >= attribute->size()) id.Fail("is damaged");
    std::memcpy(&(*bytes)[stride * i], attribute->GetAddress(value), stride);
  }
  return {bytes, component, width, normalized};
}

}  // namespace remora::gltf
