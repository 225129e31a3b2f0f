remora_library(remora_rig SOURCES rig.cc PUBLIC glm::glm)
