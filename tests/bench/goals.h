// The goals of docs/performance.md, which `remora-bench --check` holds a run to.
#pragma once

#include "tests/bench/check.h"

namespace remora::test {

inline constexpr Goal kGoals[] = {
    // Light.
    {"View/Joining/*", "at_100ms_median_pct", Bound::kAtMost, 5},
    {"View/Joining/*", "at_250ms_median_pct", Bound::kAtMost, 3},
    {"View/Joining/*", "at_2s_median_pct", Bound::kAtMost, 2},
    {"View/Joining/*", "settled_median_pct", Bound::kAtMost, 1.2},
    {"View/Joining/*", "settled_p90_pct", Bound::kAtMost, 9},
    {"View/Joining/*", "settled_p99_pct", Bound::kAtMost, 60},
    {"View/Joining/*", "settled_bias_pct", Bound::kWithin, 1},
    {"View/Joining/*", "settled_mb", Bound::kAtMost, 0.8},
    {"Light/RaysTo5pct/*", "Mrays", Bound::kAtMost, 0.1, "baseline_plain_Mrays"},
    {"Light/TiltedNormals/*", "median_pct", Bound::kAtMost, 10},
    {"Light/MidAir", "median_pct", Bound::kAtMost, 10},
    {"View/Simplified/*", "misses_pct", Bound::kAtMost, 0.5},

    // Reflections.
    {"Reflect/View/*", "rough_0.15_median_pct", Bound::kAtMost, 20},
    {"Reflect/View/*", "rough_0.3_median_pct", Bound::kAtMost, 15},
    {"Reflect/View/*", "rough_0.6_median_pct", Bound::kAtMost, 10},
    {"Reflect/View/*", "settled_kb", Bound::kAtMost, 400},
    {"Reflect/Walking", "kbit_s", Bound::kAtMost, 400},
    {"Reflect/Cost1080p", "extra_ms", Bound::kAtMost, 0.5},
    {"Reflect/EditToReflection", "sun_moved_ms", Bound::kAtMost, 500},
    {"Reflect/EditToReflection", "sun_off_ms", Bound::kAtMost, 500},

    // Rays and tables.
    {"Rays/Paths", "Grays_s", Bound::kAtLeast, 2},
    {"Rays/ClosestHits", "Grays_s", Bound::kAtLeast, 1, "baseline_vulkan_Grays_s"},
    {"Table/Server", "finds_at_75%_G/s", Bound::kAtLeast, 30},
    {"Table/Server", "inserts_to_75%_G/s", Bound::kAtLeast, 15},
    {"Table/Server", "finds_full_half_missing_G/s", Bound::kAtLeast, 8},

    // The client.
    {"Client/Sample1080p", "sample_ms", Bound::kAtMost, 0.4},
    {"Client/Apply100k", "overwrite_ms", Bound::kAtMost, 0.2},
    {"Client/Apply100k", "insert_ms", Bound::kAtMost, 0.2},
    {"Client/Apply100k", "evict_ms", Bound::kAtMost, 0.2},
    {"Client/Walk", "frame_p99_ms", Bound::kAtMost, 0.2},
    {"Client/Walk", "gpu_mib", Bound::kAtMost, 32},
    {"Client/Walk", "host_mib", Bound::kAtMost, 64},
    {"Client/HostWalk", "max_kb", Bound::kAtMost, 100},
    {"Client/HostWalk", "unlimited_p99_kb", Bound::kAtMost, 100},
    {"Client/HostWalkReflecting", "max_kb", Bound::kAtMost, 100},
    {"Client/QueueTransforms", "median_ms", Bound::kAtMost, 0.1},
    {"Client/QueueTransforms", "p99_ms", Bound::kAtMost, 0.1},

    // The stream.
    {"Stream/LateJoiner", "usable_ms", Bound::kAtMost, 100},
    {"Stream/LateJoiner", "bytes_per_cell", Bound::kAtMost, 3},
    {"Stream/LateJoiner", "still_kbit_s", Bound::kAtMost, 1},
    {"Stream/LateJoiner", "still_gpu_busy_pct", Bound::kAtMost, 5},
    {"Stream/Walking", "kbit_s", Bound::kAtMost, 1000},
    {"Stream/Walking", "misses_pct", Bound::kAtMost, 0.1},
    {"Stream/Walking", "thin_kbit_s", Bound::kAtMost, 1000},
    {"Stream/Walking", "thin_misses_pct", Bound::kAtMost, 0.1},
    {"Stream/TurningSun", "kbit_s", Bound::kAtMost, 4000},
    {"Stream/TurningSun", "median_pct", Bound::kAtMost, 10},
    {"Stream/EditToLight", "sun_moved_ms", Bound::kAtMost, 120},
    {"Stream/EditToLight", "sun_off_ms", Bound::kAtMost, 120},
    {"Stream/Crowd", "ticks_per_s", Bound::kAtLeast, 30},
    {"Stream/Crowd", "server_mb_per_client", Bound::kAtMost, 2},
    {"Stream/Crowd", "median_pct", Bound::kAtMost, 10},
    {"Stream/Crowd", "latency_p99_ms", Bound::kAtMost, 100},
    {"Stream/Thousand", "latency_p99_ms", Bound::kAtMost, 100},
    {"Stream/Thousand", "median_pct", Bound::kAtMost, 6},
    {"Stream/Thousand", "mismatches", Bound::kAtMost, 0},
    {"Stream/ThousandWithoutMisses", "latency_p99_ms", Bound::kAtMost, 100},
    {"Stream/ThousandWithoutMisses", "median_pct", Bound::kAtMost, 6},
    {"Stream/ThousandWithoutMisses", "mismatches", Bound::kAtMost, 0},
    {"Stream/SharedHall", "gpu_ms", Bound::kAtMost, 8, "baseline_1_client_gpu_ms"},

    // Motion. A rate of edits is measured a little short of the 30 that are offered.
    {"Motion/Unseen/*", "extra_median_pct", Bound::kAtMost, 0.3},
    {"Motion/Unseen/*", "shimmer_p90_pct", Bound::kAtMost, 1},
    {"Motion/Unseen/*", "extra_mbit_s", Bound::kAtMost, 0.1},
    {"Motion/Unseen/*", "settled", Bound::kAtLeast, 1},
    {"Motion/Unseen/*", "settled_gpu_busy_pct", Bound::kAtMost, 15},
    {"Motion/Crates", "median_pct", Bound::kAtMost, 4.5},
    {"Motion/Crates", "p90_pct", Bound::kAtMost, 20},
    {"Motion/Crates", "shimmer_p90_pct", Bound::kAtMost, 4},
    {"Motion/Crates", "Grays_s", Bound::kAtLeast, 0.7, "baseline_still_busy_Grays_s"},
    {"Motion/Crates", "mbit_s", Bound::kAtMost, 2},
    {"Motion/Statues", "median_pct", Bound::kAtMost, 4.5},
    {"Motion/Statues", "edits_per_s", Bound::kAtLeast, 29.5},
    {"Motion/Statues", "ticks_per_s", Bound::kAtLeast, 50},
    {"Motion/Walkers", "median_pct", Bound::kAtMost, 5},
    {"Motion/Walkers", "edits_per_s", Bound::kAtLeast, 29.5},
    {"Motion/Walkers", "ticks_per_s", Bound::kAtLeast, 50},
    {"Motion/AddMesh", "longest_tick_ms", Bound::kAtMost, 33},
    {"Motion/AddMesh", "white_longest_tick_ms", Bound::kAtMost, 33},
    {"Motion/CratesAnd16Players", "median_pct", Bound::kAtMost, 6},
    {"Motion/CratesAnd16Players", "p90_pct", Bound::kAtMost, 25},
    {"Motion/WholeDay", "mbit_s", Bound::kAtMost, 1.5},
    {"Motion/WholeDay", "median_pct", Bound::kAtMost, 4},
    {"Motion/TenThousandMovers", "update_ms", Bound::kAtMost, 2},
    {"Motion/MillionInstances", "seconds", Bound::kAtMost, 10},
    {"Motion/MillionInstances", "peak_mb", Bound::kAtMost, 1024},

    // Neighbours.
    {"Neighbour/*", "reconnections", Bound::kAtMost, 0},
    {"Neighbour/*", "misses_pct", Bound::kAtMost, 0.1},
    {"Neighbour/OtherWorld", "median_pct", Bound::kAtMost, 1.1, "baseline_busy_median_pct"},
    {"Neighbour/OtherWorld", "p90_pct", Bound::kAtMost, 1.1, "baseline_busy_p90_pct"},
    {"Neighbour/OtherWorld", "revoked_streams_open", Bound::kAtMost, 0},
    {"Neighbour/OtherWorld", "huge_replies", Bound::kAtLeast, 1},

    // Saving.
    {"Saving/Kills", "lost_after_1s_edits", Bound::kAtMost, 0},
    {"Saving/MillionEdits", "store_kb", Bound::kAtMost, 2, "baseline_store_kb"},
    {"Saving/MillionEdits", "start_median_ms", Bound::kAtMost, 1.2, "baseline_start_median_ms"},

    // Baking and loading.
    {"Bake/sponza", "seconds", Bound::kAtMost, 30},
    {"Bake/sponza", "bytes_per_cell", Bound::kAtMost, 3},
    {"Bake/sponza", "median_pct", Bound::kAtMost, 2.5},
    {"Bake/sponza", "p90_pct", Bound::kAtMost, 7},
    {"Bake/two_rooms", "median_pct", Bound::kAtMost, 3},
    {"Bake/two_rooms", "leak_pct", Bound::kAtMost, 0},
    {"Load/10M", "seconds_per_million", Bound::kAtMost, 1, "seconds_per_million", "Load/1M"},
    {"Load/10M", "peak_mb_per_million", Bound::kAtMost, 1, "peak_mb_per_million", "Load/1M"},
};

}  // namespace remora::test
