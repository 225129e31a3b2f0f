# The small library's dependencies, as static libraries with position-independent code. Only what
# Remora links is compiled. The build folder's `root` then offers each under its name in vcpkg.
cmake_minimum_required(VERSION 3.25)
project(remora_dependencies LANGUAGES C CXX)
include(ExternalProject)

set(SOURCES "" CACHE PATH "The folder that fetch.sh filled")
set(root ${PROJECT_BINARY_DIR}/root)
file(MAKE_DIRECTORY ${root}/include ${root}/licenses)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${root}/lib)
set(flags -Os -DNDEBUG -ffunction-sections -fdata-sections -w)
add_compile_options(${flags})

# offer(PACKAGE NAMESPACE TARGET): find_package(PACKAGE) will give NAMESPACE::TARGET.
function(offer package namespace target)
  export(TARGETS ${target} NAMESPACE ${namespace}::
    FILE ${root}/lib/cmake/${package}/${package}Config.cmake)
endfunction()

# Links headers from /usr/include, which as a whole would hide a cross compiler's own.
function(borrow_headers)
  foreach(name IN LISTS ARGN)
    file(CREATE_LINK /usr/include/${name} ${root}/include/${name} SYMBOLIC)
  endforeach()
endfunction()

# offer_headers(PACKAGE NAMESPACE TARGET HEADER...): the same for a library of headers alone.
function(offer_headers package namespace target)
  borrow_headers(${ARGN})
  add_library(${target} INTERFACE)
  target_include_directories(${target} INTERFACE ${root}/include)
  offer(${package} ${namespace} ${target})
endfunction()

offer_headers(glm glm glm glm)
offer_headers(CLI11 CLI11 CLI11 CLI)
offer_headers(nlohmann_json nlohmann_json nlohmann_json nlohmann)
offer_headers(VulkanHeaders Vulkan Headers vulkan vk_video)
offer_headers(xxHash xxHash xxhash xxhash.h)
target_compile_definitions(xxhash INTERFACE XXH_INLINE_ALL)
offer_headers(Boost Boost headers boost)
file(WRITE ${root}/lib/cmake/Boost/BoostConfigVersion.cmake  # The machine's own is new enough.
  "set(PACKAGE_VERSION_COMPATIBLE TRUE)\n")
borrow_headers(utf8cpp utf8)

file(GLOB zstd_sources ${SOURCES}/libzstd/lib/common/*.c ${SOURCES}/libzstd/lib/*compress/*.c)
add_library(libzstd STATIC ${zstd_sources})
target_compile_definitions(libzstd PRIVATE ZSTD_DISABLE_ASM ZSTD_NO_INLINE ZSTD_TRACE=0)
target_include_directories(libzstd INTERFACE ${SOURCES}/libzstd/lib)
offer(zstd zstd libzstd)

add_library(csv STATIC ${SOURCES}/libcsv/libcsv.c)
file(COPY ${SOURCES}/libcsv/csv.h DESTINATION ${root}/include)

# Most of the time of these two goes into reading headers, which a unity build does less often.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)

set(ABSL_ENABLE_INSTALL ON CACHE BOOL "")
set(ABSL_PROPAGATE_CXX_STD ON CACHE BOOL "")
add_subdirectory(${SOURCES}/abseil abseil EXCLUDE_FROM_ALL)
set_target_properties(strings time time_zone PROPERTIES UNITY_BUILD OFF)  # They reuse names.
export(EXPORT abslTargets NAMESPACE absl:: FILE ${root}/lib/cmake/absl/abslConfig.cmake)

foreach(part BUILD_PROTOC_BINARIES BUILD_TESTS INSTALL WITH_ZLIB)
  set(protobuf_${part} OFF CACHE BOOL "")
endforeach()
add_subdirectory(${SOURCES}/protobuf protobuf EXCLUDE_FROM_ALL)
get_target_property(parts libprotobuf SOURCES)
list(FILTER parts EXCLUDE REGEX "/compiler/|/util/(field|message|time)_")
list(FILTER parts EXCLUDE REGEX "/(api|duration|empty|field_mask|struct|timestamp)\\.pb")
set_property(TARGET libprotobuf PROPERTY SOURCES ${parts})
list(FILTER parts INCLUDE REGEX "(\\.pb|dynamic_message|objectsource)\\.cc")  # They reuse names.
set_property(SOURCE ${parts} TARGET_DIRECTORY libprotobuf PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
set_property(TARGET libprotobuf PROPERTY UNITY_BUILD_CODE_AFTER_INCLUDE
  "#ifdef PROTOBUF_NAMESPACE\n#include <google/protobuf/port_undef.inc>\n#endif")
offer(Protobuf protobuf libprotobuf)

add_custom_target(linked_parts ALL)
add_dependencies(linked_parts
  hash libprotobuf random_distributions random_seed_sequences raw_hash_set statusor)

include(openssl.cmake)

# The terms of what is linked in, and the common texts that they refer to. Boost and GCC's own
# libraries ask for no notice.
foreach(name abseil libcsv libzstd openssl protobuf)
  file(COPY_FILE ${SOURCES}/${name}/debian/copyright ${root}/licenses/${name}.txt)
endforeach()
set(packages libcli11-dev libglm-dev libutfcpp-dev libvulkan-dev libxxhash-dev nlohmann-json3-dev)
if(WIN32)
  list(APPEND packages mingw-w64-common)
endif()
foreach(name IN LISTS packages)
  file(COPY_FILE /usr/share/doc/${name}/copyright ${root}/licenses/${name}.txt)
endforeach()
foreach(name Apache-2.0 LGPL-2.1)
  file(COPY_FILE /usr/share/common-licenses/${name} ${root}/licenses/${name}.txt)
endforeach()
