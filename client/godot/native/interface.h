// The functions of Godot's C interface that the extension calls.
#pragma once

#include <gdextension_interface.h>

namespace remora::godot {

// Each is named as Godot names it.
#define REMORA_GODOT_FUNCTIONS(X)                                                    \
  X(ClassdbConstructObject2, classdb_construct_object2)                              \
  X(ClassdbGetMethodBind, classdb_get_method_bind)                                   \
  X(ClassdbRegisterExtensionClass4, classdb_register_extension_class4)               \
  X(ClassdbRegisterExtensionClassMethod, classdb_register_extension_class_method)    \
  X(ClassdbUnregisterExtensionClass, classdb_unregister_extension_class)             \
  X(GetVariantFromTypeConstructor, get_variant_from_type_constructor)                \
  X(GetVariantGetInternalPtrFunc, variant_get_ptr_internal_getter)                   \
  X(GetVariantToTypeConstructor, get_variant_to_type_constructor)                    \
  X(GlobalGetSingleton, global_get_singleton)                                        \
  X(ObjectMethodBindPtrcall, object_method_bind_ptrcall)                             \
  X(ObjectSetInstance, object_set_instance)                                          \
  X(PackedByteArrayOperatorIndex, packed_byte_array_operator_index)                  \
  X(PackedByteArrayOperatorIndexConst, packed_byte_array_operator_index_const)       \
  X(PackedColorArrayOperatorIndexConst, packed_color_array_operator_index_const)     \
  X(PackedFloat32ArrayOperatorIndexConst, packed_float32_array_operator_index_const) \
  X(PackedInt32ArrayOperatorIndex, packed_int32_array_operator_index)                \
  X(PackedInt32ArrayOperatorIndexConst, packed_int32_array_operator_index_const)     \
  X(PackedVector2ArrayOperatorIndexConst, packed_vector2_array_operator_index_const) \
  X(PackedVector3ArrayOperatorIndexConst, packed_vector3_array_operator_index_const) \
  X(PrintError, print_error)                                                         \
  X(StringNameNewWithUtf8Chars, string_name_new_with_utf8_chars)                     \
  X(StringNewWithUtf8CharsAndLen2, string_new_with_utf8_chars_and_len2)              \
  X(StringToUtf8Chars, string_to_utf8_chars)                                         \
  X(VariantBooleanize, variant_booleanize)                                           \
  X(VariantCall, variant_call)                                                       \
  X(VariantConstruct, variant_construct)                                             \
  X(VariantDestroy, variant_destroy)                                                 \
  X(VariantGetIndexed, variant_get_indexed)                                          \
  X(VariantGetPtrDestructor, variant_get_ptr_destructor)                             \
  X(VariantGetType, variant_get_type)                                                \
  X(VariantGetTypeName, variant_get_type_name)                                       \
  X(VariantNewCopy, variant_new_copy)                                                \
  X(VariantSetKeyed, variant_set_keyed)

struct Interface {
#define REMORA_DECLARE(type, name) GDExtensionInterface##type name = nullptr;
  REMORA_GODOT_FUNCTIONS(REMORA_DECLARE)
#undef REMORA_DECLARE

  GDExtensionClassLibraryPtr library = nullptr;

  // False if this Godot lacks a function.
  bool Load(GDExtensionInterfaceGetProcAddress find) {
    bool complete = true;
#define REMORA_LOAD(type, name)                         \
  name = reinterpret_cast<decltype(name)>(find(#name)); \
  complete &= (name) != nullptr;
    REMORA_GODOT_FUNCTIONS(REMORA_LOAD)
#undef REMORA_LOAD
    return complete;
  }
};

// Loaded before anything else runs.
inline Interface api;

}  // namespace remora::godot
