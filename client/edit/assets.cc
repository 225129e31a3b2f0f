#include "client/edit/assets.h"

#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"

namespace remora {
namespace {

using FloatList = google::protobuf::RepeatedField<float>;

absl::Status NullPointer(const char* name) {
  return absl::InvalidArgumentError(absl::StrCat("`", name, "` is null"));
}

// An array that is null is absent.
void CopyFloats(const float* numbers, size_t count, FloatList* out) {
  if (numbers != nullptr) out->Add(numbers, numbers + count);
}

// No more than it will have once serialised, where an index or a joint may take a single byte.
double LeastBytes(const RemoraGeometry& geometry) {
  const auto width = [](const float* numbers, int floats) {
    return numbers != nullptr ? 4.0 * floats : 0;
  };
  double per_vertex = 12 + width(geometry.normals, 3) + width(geometry.uv0, 2) +
                      width(geometry.uv1, 2) + width(geometry.colors, 4);
  if (const RemoraRig* rig = geometry.rig) {
    per_vertex += width(rig->bind_positions_m, 3) + width(rig->bind_normals, 3) +
                  5.0 * rig->influences + 12 * static_cast<double>(rig->morph_target_count);
  }
  return per_vertex * static_cast<double>(geometry.vertex_count) +
         static_cast<double>(geometry.index_count);
}

absl::Status CheckCounts(const RemoraGeometry& geometry) {
  if (geometry.vertex_count == 0 || geometry.index_count == 0) {
    return absl::InvalidArgumentError("the geometry has no vertices or no indices");
  }
  if (geometry.positions_m == nullptr) return NullPointer("positions_m");
  if (geometry.indices == nullptr) return NullPointer("indices");
  if (geometry.index_count / 3 > edit_limits::kTriangles) {
    return absl::OutOfRangeError(absl::StrCat(geometry.index_count / 3,
                                              " triangles, where a geometry may have ",
                                              edit_limits::kTriangles));
  }
  if (geometry.index_count % 3 != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat(geometry.index_count, " indices, which is not three for each triangle"));
  }
  if (geometry.rig != nullptr && geometry.rig->influences > edit_limits::kInfluences) {
    return absl::OutOfRangeError(absl::StrCat(geometry.rig->influences,
                                              " influences, where a vertex may have ",
                                              edit_limits::kInfluences));
  }
  return CheckAssetBytes(LeastBytes(geometry));
}

absl::Status CopyIndices(const RemoraGeometry& geometry, v1::GeometryAsset& out) {
  google::protobuf::RepeatedField<int32_t>& deltas = *out.mutable_index_deltas();
  deltas.Reserve(static_cast<int>(geometry.index_count));
  int32_t last = 0;
  for (size_t i = 0; i < geometry.index_count; ++i) {
    if (geometry.indices[i] >= geometry.vertex_count) {
      return absl::InvalidArgumentError(absl::StrCat("indices[", i, "] is ", geometry.indices[i],
                                                     ", and there are ", geometry.vertex_count,
                                                     " vertices"));
    }
    const auto index = static_cast<int32_t>(geometry.indices[i]);
    deltas.AddAlreadyReserved(index - last);
    last = index;
  }
  return absl::OkStatus();
}

absl::Status CopyRig(const RemoraRig& rig, size_t vertex_count, v1::Rig& out) {
  if (rig.influences > 0) {
    if (rig.joints == nullptr) return NullPointer("joints");
    if (rig.weights == nullptr) return NullPointer("weights");
    out.set_influences(rig.influences);
    out.mutable_joints()->Add(rig.joints, rig.joints + rig.influences * vertex_count);
    CopyFloats(rig.weights, rig.influences * vertex_count, out.mutable_weights());
  }
  for (size_t i = 0; i < rig.morph_target_count; ++i) {
    if (rig.morph_targets == nullptr || rig.morph_targets[i] == nullptr) {
      return absl::InvalidArgumentError(absl::StrCat("morph target ", i, " is null"));
    }
    CopyFloats(rig.morph_targets[i], 3 * vertex_count, out.add_morph_targets()->mutable_values());
  }
  CopyFloats(rig.bind_positions_m, 3 * vertex_count, out.mutable_positions());
  CopyFloats(rig.bind_normals, 3 * vertex_count, out.mutable_normals());
  return absl::OkStatus();
}

absl::Status CopyFile(RemoraFile file, std::string* out) {
  if (file.byte_count == 0) return absl::InvalidArgumentError("`file` is empty");
  if (file.bytes == nullptr) return NullPointer("file.bytes");
  if (absl::Status status = CheckAssetBytes(static_cast<double>(file.byte_count)); !status.ok()) {
    return status;
  }
  out->assign(static_cast<const char*>(file.bytes), file.byte_count);
  return absl::OkStatus();
}

absl::Status CheckPixels(const RemoraPixels& pixels, RemoraFile file, uint32_t max_width,
                         uint32_t max_height, int texel_bytes) {
  if (IsGiven(file)) return absl::InvalidArgumentError("give `pixels` or `file`, not both");
  if (pixels.width == 0 || pixels.height == 0) {
    return absl::InvalidArgumentError("`pixels` has no width or no height");
  }
  if (pixels.width > max_width || pixels.height > max_height) {
    return absl::OutOfRangeError(absl::StrCat(pixels.width, " by ", pixels.height,
                                              " texels, where the limit is ", max_width, " by ",
                                              max_height));
  }
  return CheckAssetBytes(1.0 * texel_bytes * pixels.width * pixels.height);
}

absl::StatusOr<v1::Asset> AssetIfOk(const absl::Status& status, v1::Asset& asset) {
  if (!status.ok()) return status;
  return std::move(asset);
}

}  // namespace

absl::Status CheckAssetBytes(double bytes) {
  if (bytes <= edit_limits::kAssetBytes) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat(bytes / (1 << 20), " MiB, where an asset may have ",
                                            edit_limits::kAssetBytes >> 20));
}

absl::StatusOr<v1::Asset> CopyGeometry(const RemoraGeometry& geometry) {
  if (absl::Status status = CheckCounts(geometry); !status.ok()) return status;
  v1::Asset asset;
  v1::GeometryAsset& out = *asset.mutable_geometry();
  const size_t count = geometry.vertex_count;
  CopyFloats(geometry.positions_m, 3 * count, out.mutable_positions());
  CopyFloats(geometry.normals, 3 * count, out.mutable_normals());
  CopyFloats(geometry.uv0, 2 * count, out.mutable_uv0());
  CopyFloats(geometry.uv1, 2 * count, out.mutable_uv1());
  CopyFloats(geometry.colors, 4 * count, out.mutable_colors());
  absl::Status status = CopyIndices(geometry, out);
  if (geometry.rig != nullptr) status.Update(CopyRig(*geometry.rig, count, *out.mutable_rig()));
  return AssetIfOk(status, asset);
}

absl::StatusOr<v1::Asset> CopyPlacements(const RemoraPlacements& placements) {
  if (placements.count == 0) return absl::InvalidArgumentError("`placements` is empty");
  if (placements.to_node == nullptr) return NullPointer("to_node");
  const absl::Status status = CheckAssetBytes(48 * static_cast<double>(placements.count));
  if (!status.ok()) return status;
  v1::Asset asset;
  CopyFloats(placements.to_node, 12 * placements.count,
             asset.mutable_placements()->mutable_to_node());
  return asset;
}

absl::StatusOr<v1::Asset> CopyModel(RemoraFile file) {
  v1::Asset asset;
  v1::ModelAsset::File& root = *asset.mutable_model()->add_files();
  const absl::Status status = CopyFile(file, root.mutable_data());
  root.set_path(root.data().starts_with("glTF") ? "model.glb" : "model.gltf");
  return AssetIfOk(status, asset);
}

absl::StatusOr<v1::Asset> CopyImage(const RemoraPixels* pixels, RemoraFile file) {
  v1::Asset asset;
  v1::ImageAsset& image = *asset.mutable_image();
  if (pixels == nullptr) return AssetIfOk(CopyFile(file, image.mutable_file()), asset);
  const absl::Status status =
      CheckPixels(*pixels, file, edit_limits::kImageSide, edit_limits::kImageSide, 4);
  if (!status.ok()) return status;
  if (pixels->rgba == nullptr) return NullPointer("rgba");
  image.set_width(pixels->width);
  image.set_height(pixels->height);
  image.mutable_rgba()->assign(reinterpret_cast<const char*>(pixels->rgba),
                               size_t{4} * pixels->width * pixels->height);
  return asset;
}

absl::StatusOr<v1::Asset> CopyPanorama(const RemoraPixels* pixels, RemoraFile file) {
  v1::Asset asset;
  v1::PanoramaAsset& panorama = *asset.mutable_panorama();
  if (pixels == nullptr) return AssetIfOk(CopyFile(file, panorama.mutable_file()), asset);
  const absl::Status status =
      CheckPixels(*pixels, file, edit_limits::kPanoramaWidth, edit_limits::kPanoramaHeight, 12);
  if (!status.ok()) return status;
  if (pixels->rgb == nullptr) return NullPointer("rgb");
  panorama.set_width(pixels->width);
  panorama.set_height(pixels->height);
  CopyFloats(pixels->rgb, size_t{3} * pixels->width * pixels->height, panorama.mutable_texels());
  return asset;
}

}  // namespace remora
