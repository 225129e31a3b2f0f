// How much memory this process has, and may have.
#pragma once

#include <cstdint>
#include <filesystem>

namespace remora {

uint64_t ResidentBytes();

// The lowest limit of the process's control group and those above it, of either version, or
// UINT64_MAX. `root` holds `proc` and `sys`.
uint64_t CgroupLimitBytes(const std::filesystem::path& root = "/");

// What worlds may take together: most of what the machine's memory, the control group and the
// limits on address space and data leave the process now.
uint64_t MemoryForWorldsBytes();

// For the start of a program, before it has threads. Each of malloc's arenas takes 64 MiB of
// address space, and it makes eight for each core. Under a limit on that space this allows fewer.
void FitArenasToAddressSpace();

}  // namespace remora
