find_package(TBB CONFIG REQUIRED)

remora_library(remora_publisher
  SOURCES brick_store.cc holdings.cc inbox.cc publisher.cc sender.cc
  PUBLIC remora_cache_file
  PRIVATE absl::flat_hash_set absl::random_random absl::strings TBB::tbb Threads::Threads)
