find_package(TBB CONFIG REQUIRED)

remora_test(publisher_test
  SOURCES detail_test.cc flow_controller_test.cc motion_test.cc publisher_test.cc sender_test.cc
          share_test.cc simulation.cc stream_test.cc subscription_test.cc tint_test.cc
  LIBRARIES rapidcheck remora_publisher remora_session_machine remora_test_cells TBB::tbb)
