# Finds the libraries that the client and the server share, under the names that vcpkg gives them.
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(glm CONFIG REQUIRED)
if(REMORA_SERVER OR REMORA_TOOLS)
  find_package(PkgConfig REQUIRED)
endif()

# Gives TARGET from a CMake package or, as Debian and Ubuntu need, from a module of pkg-config.
function(remora_find target package module)
  if(NOT TARGET ${target})
    find_package(${package} CONFIG QUIET)
  endif()
  if(NOT TARGET ${target})
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(remora_${package} REQUIRED IMPORTED_TARGET ${module})
    add_library(${target} ALIAS PkgConfig::remora_${package})
  endif()
endfunction()
remora_find(xxHash::xxhash xxHash libxxhash)
remora_find(zstd::libzstd zstd libzstd)

# A recent Abseil that was built with NDEBUG lacks a function that its headers call without it, so
# a game's debug build would not link. Remora has no asserts to lose, and the game's flags stay.
include(CheckCXXSourceCompiles)
block()
  set(CMAKE_REQUIRED_LIBRARIES absl::synchronization)
  check_cxx_source_compiles("#undef NDEBUG
    #include <absl/synchronization/mutex.h>
    int main() { absl::Mutex mutex; }" REMORA_ABSEIL_LINKS_WITH_ASSERTS)
endblock()
if(NOT REMORA_ABSEIL_LINKS_WITH_ASSERTS)
  add_compile_definitions(NDEBUG)
endif()
