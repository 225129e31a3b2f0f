remora_library(remora_client_stream
  SOURCES change_queue.cc connection.cc outbox.cc pager.cc replica.cc session.cc
  PUBLIC remora_cache_file
  PRIVATE absl::flat_hash_set absl::random_random absl::strings PkgConfig::grpc Threads::Threads)
