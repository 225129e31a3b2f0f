remora_test(publisher_test
  SOURCES publisher_test.cc sender_test.cc
  LIBRARIES rapidcheck remora_client_stream remora_publisher remora_test_cells)
