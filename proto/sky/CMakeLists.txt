remora_library(remora_sky SOURCES air.cc daylight.cc PUBLIC remora_maths)
# No errno, so sqrt is inlined.
remora_gcc_options(remora_sky PRIVATE -fno-math-errno)
