if(REMORA_SANITIZE STREQUAL thread)
  add_library(grpc_hooks MODULE grpc_hooks.cc)
  # It is also preloaded into tools such as curl, which have no sanitizer.
  target_compile_options(grpc_hooks PRIVATE -fno-sanitize=thread -U__SANITIZE_THREAD__)
  target_link_options(grpc_hooks PRIVATE -fno-sanitize=thread)
  set_target_properties(grpc_hooks PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()
