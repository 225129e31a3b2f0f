# OpenSSL, with what SHA-256 and a client of TLS 1.2 and 1.3 need. It loads no configuration file
# and no module, so nothing on a player's machine changes it.
set(left_out
  afalgeng aria async autoload-config bf blake2 camellia capieng cast cmac cmp cms comp ct des dgram
  dh dsa dso dtls ec2m engine filenames gost idea legacy makedepend md4 mdc2 module multiblock
  nextprotoneg ocb ocsp padlockeng psk rc2 rc4 rfc3779 rmd160 scrypt seed shared siphash siv sm2 sm3
  sm4 srp srtp ssl-trace tests tls1 tls1_1 ts ui-console whirlpool)
list(TRANSFORM left_out PREPEND no-)

# Whoever can write to `trusted` chooses the authorities that are trusted by default.
if(WIN32)
  set(platform mingw64)
  set(trusted "C:/Program Files/Common Files/SSL")
else()
  set(platform linux-${CMAKE_SYSTEM_PROCESSOR})
  set(trusted /etc/ssl)
endif()

set(built ${PROJECT_BINARY_DIR}/openssl)
ExternalProject_Add(openssl
  SOURCE_DIR ${SOURCES}/openssl
  BINARY_DIR ${built}
  CONFIGURE_COMMAND perl <SOURCE_DIR>/Configure ${platform} ${left_out} --openssldir=${trusted}
    CC=${CMAKE_C_COMPILER} AR=${CMAKE_AR} RANLIB=${CMAKE_RANLIB} ${flags}
  BUILD_COMMAND make build_libs
  INSTALL_COMMAND ${CMAKE_COMMAND} -E copy libcrypto.a libssl.a ${root}/lib
  COMMAND ${CMAKE_COMMAND} -E copy_directory <SOURCE_DIR>/include/openssl include/openssl
    ${root}/include/openssl
  LOG_CONFIGURE ON LOG_BUILD ON LOG_OUTPUT_ON_FAILURE ON)
