# The web client's tests that need no browser. The others are in the test host `web`.
if(REMORA_WEB)
  add_test(NAME web_client_test COMMAND ${REMORA_NPM} test
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/client/web)
  set_tests_properties(web_client_test PROPERTIES
    ENVIRONMENT REMORA_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
