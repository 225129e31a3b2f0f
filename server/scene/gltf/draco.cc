#include "server/scene/gltf/draco.h"

#include <draco/compression/decode.h>

#include <cstring>

#include "server/scene/text.h"

namespace remora::gltf {
namespace {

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

}  // namespace

DracoMesh::DracoMesh(Document& document, const Json& extension) {
  const std::string_view bytes = document.View(extension["bufferView"]);
  draco::DecoderBuffer buffer;
  buffer.Init(bytes.data(), bytes.size());
  auto decoded = draco::Decoder().DecodeMeshFromBuffer(&buffer);
  if (!decoded.ok()) extension.Fail("is damaged: " + Quoted(decoded.status().error_msg_string()));
  mesh_ = std::move(decoded).value();
  document.Charge(uint64_t{12} * mesh_->num_faces() + uint64_t{16} * mesh_->num_points());
}

Accessor DracoMesh::Indices() const {
  constexpr size_t kFaceBytes = sizeof(draco::Mesh::Face);
  static_assert(kFaceBytes == 3 * sizeof(uint32_t));
  auto bytes = std::make_shared<std::string>(kFaceBytes * mesh_->num_faces(), '\0');
  for (uint32_t i = 0; i < mesh_->num_faces(); ++i) {
    std::memcpy(&(*bytes)[kFaceBytes * i], &mesh_->face(draco::FaceIndex(i)), kFaceBytes);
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
