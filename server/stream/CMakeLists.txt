find_package(TBB CONFIG REQUIRED)

remora_library(remora_publisher
  SOURCES brick_packer.cc brick_store.cc interest_feed.cc inventory.cc priority.cc
          probe_sender.cc probe_store.cc progress_tracker.cc publisher.cc publisher_thread.cc
          rate_limit.cc sample_queue.cc scene_feed.cc sender.cc subscription.cc
  PUBLIC remora_cache_file
  PRIVATE remora_memory absl::flat_hash_set absl::random_random absl::strings TBB::tbb
          Threads::Threads)
