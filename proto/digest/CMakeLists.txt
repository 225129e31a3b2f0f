find_package(OpenSSL REQUIRED GLOBAL)
remora_library(remora_digest SOURCES digest.cc PRIVATE OpenSSL::Crypto)
