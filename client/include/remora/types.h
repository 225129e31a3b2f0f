// The plain data of the C and the C++ API.
//
// Units are glTF's: metres, Y up, lux and cd/m², in linear Rec. 709.
//
// Start every struct zeroed (`= {0}` in C; C++ does it for you) and set fields by name. Zero
// selects a field's default. Later releases take new fields out of `reserved`, so sizes and
// offsets never change.
#ifndef REMORA_TYPES_H_
#define REMORA_TYPES_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
// clang-format off
#define REMORA_ZERO {}
// clang-format on
#else
#define REMORA_ZERO
#endif

#define REMORA_MAX_VIEWS 8

// The numbers are gRPC's status codes, and a server may send any of those.
typedef enum RemoraCode {
  kRemoraOk = 0,
  kRemoraCancelled = 1,
  kRemoraInvalidArgument = 3,
  kRemoraDeadlineExceeded = 4,
  kRemoraNotFound = 5,
  kRemoraAlreadyExists = 6,
  kRemoraPermissionDenied = 7,
  kRemoraResourceExhausted = 8,
  kRemoraFailedPrecondition = 9,
  kRemoraAborted = 10,
  kRemoraOutOfRange = 11,
  kRemoraUnimplemented = 12,
  kRemoraInternal = 13,
  kRemoraUnavailable = 14,
  kRemoraDataLoss = 15,
  kRemoraUnauthenticated = 16,
  kRemoraCodeLimit = 0x7fffffff
} RemoraCode;

typedef struct RemoraFloat3 {
  float x REMORA_ZERO;
  float y REMORA_ZERO;
  float z REMORA_ZERO;
} RemoraFloat3;

typedef struct RemoraDouble3 {
  double x REMORA_ZERO;
  double y REMORA_ZERO;
  double z REMORA_ZERO;
} RemoraDouble3;

// Give an address, a baked file or both. With both, the client starts from the file and the server
// sends what differs. Strings are copied.
typedef struct RemoraClientOptions {
  const char* address REMORA_ZERO;      // HOST:PORT.
  const char* baked_file REMORA_ZERO;   // From remora-bake or `remora pull`.
  const char* world REMORA_ZERO;        // Default: "default".
  const char* token REMORA_ZERO;        // Default: $REMORA_TOKEN.
  const char* ca_file REMORA_ZERO;      // PEM roots to trust. Turns TLS on.
  const char* server_name REMORA_ZERO;  // To expect in the certificate. Turns TLS on.
  uint32_t tls REMORA_ZERO;             // Nonzero: TLS, with the system's roots unless `ca_file`.
  // Slots in the client's table, at 36 bytes of GPU memory each. Rounded up to a power of two,
  // from 1,024 to 2^22. Default: 2^19.
  uint32_t table_slots REMORA_ZERO;
  uint32_t bytes_per_s REMORA_ZERO;  // The mean rate that the server may send. Default: 384,000.
  // Nonzero: the server doesn't send its scene, which saves bytes at the start and at each edit.
  uint32_t skip_scene REMORA_ZERO;
  // Nonzero: the client also gets reflections, for RemoraReflect and Client::Reflect.
  uint32_t reflections REMORA_ZERO;
  // The most reflection probes that it holds, from 16 to 4,096. Default: 256.
  uint32_t probe_slots REMORA_ZERO;
  uint32_t reserved[30] REMORA_ZERO;
} RemoraClientOptions;

// A camera: one player of a split screen, or one eye. It gets light all the way round.
typedef struct RemoraView {
  RemoraDouble3 position_m REMORA_ZERO;
  RemoraFloat3 forward REMORA_ZERO;  // What lies ahead is lit first. Default: no preference.
  // Light is fetched ahead of a moving view. One under 0.25 m/s gets finer cells where light
  // varies.
  RemoraFloat3 velocity_m_s REMORA_ZERO;
  // At 1, the default, cells span 1/64 to 1/32 of their distance. 2 halves them. 1/16 to 4.
  float resolution_scale REMORA_ZERO;
  uint32_t reserved[7] REMORA_ZERO;
} RemoraView;

// A point at which light is wanted or read.
typedef struct RemoraSpot {
  RemoraDouble3 position_m REMORA_ZERO;
  RemoraFloat3 normal REMORA_ZERO;        // The geometric normal. Zero: the point is in mid-air.
  float footprint_m REMORA_ZERO;          // Cells of about this size serve it. Zero: the finest.
  RemoraFloat3 velocity_m_s REMORA_ZERO;  // Light is fetched ahead of a moving spot.
  uint32_t reserved[1] REMORA_ZERO;
} RemoraSpot;

// Asks for the cells where a ray lands: a mirror's view, a teleport target, a miss.
typedef struct RemoraRay {
  RemoraDouble3 origin_m REMORA_ZERO;
  RemoraFloat3 direction REMORA_ZERO;
  float footprint_m REMORA_ZERO;  // At the hit. Zero: the finest.
  float lifetime_s REMORA_ZERO;   // How long those cells are kept fresh. Default: 1.
  uint32_t reserved[3] REMORA_ZERO;
} RemoraRay;

// Radiance that arrives at a surface, from the caller's own tracer or screen-space pass. Like the
// cache, it leaves out light that comes straight from punctual lights.
typedef struct RemoraLightSample {
  RemoraDouble3 position_m REMORA_ZERO;
  RemoraFloat3 normal REMORA_ZERO;
  float footprint_m REMORA_ZERO;
  RemoraFloat3 direction REMORA_ZERO;  // Towards where the light comes from.
  RemoraFloat3 radiance_nits REMORA_ZERO;
  float density_per_sr REMORA_ZERO;  // The density with which `direction` was drawn.
  uint32_t reserved[3] REMORA_ZERO;
} RemoraLightSample;

// The light at a point: from the sky, emissive surfaces and every bounce, but not straight from
// punctual lights. A diffuse surface shows albedo / π × (direct + irradiance).
typedef struct RemoraReading {
  RemoraFloat3 irradiance_lux REMORA_ZERO;
  uint32_t found REMORA_ZERO;    // Zero for a miss, and then so is the rest.
  float level REMORA_ZERO;       // The mean level read. 0 is the finest; each doubles the cell.
  float confidence REMORA_ZERO;  // The relative error is about 2^-confidence; 7 is settled.
  uint32_t reserved[6] REMORA_ZERO;
} RemoraReading;

typedef struct RemoraClientState {
  uint32_t connected REMORA_ZERO;  // A server is streaming now.
  // All the light for the present views and spots has arrived and is final, in the scene of
  // `revision`, which has all of this client's own edits, queued ones too. It stays set through
  // edits that don't reach that light.
  uint32_t settled REMORA_ZERO;
  uint64_t epoch REMORA_ZERO;  // Changes when the server restarts. Revisions compare within one.
  // The edit that the rest of the state speaks of. It follows `latest_revision` once the client has
  // that scene and, if it is settled, once the world knows whether the edit changes its light.
  uint64_t revision REMORA_ZERO;
  uint64_t lit_revision REMORA_ZERO;  // The newest edit that the client's light has caught up with.
  uint64_t cells REMORA_ZERO;         // Held now.
  uint64_t host_bytes REMORA_ZERO;    // The memory that they take.
  uint64_t bytes_received REMORA_ZERO;
  uint64_t connections REMORA_ZERO;  // More than one means that it has reconnected.
  // As the server counts them, for the present connection. Dropped: stale, invalid or too many.
  uint64_t rays_accepted REMORA_ZERO;
  uint64_t rays_dropped REMORA_ZERO;
  uint64_t samples_accepted REMORA_ZERO;
  uint64_t samples_dropped REMORA_ZERO;
  float latency_ms REMORA_ZERO;   // From the server's tick to here, by the two machines' clocks.
  float cell_size_m REMORA_ZERO;  // Of level 0. Zero until the source has answered.
  // The low corner of cell (0, 0, 0), in the world. The server puts it near its scene, so it also
  // serves as a frame's origin where there is no camera. Zero until the source has answered.
  RemoraDouble3 lattice_origin_m REMORA_ZERO;
  uint64_t latest_revision REMORA_ZERO;  // The world's newest edit that the client has heard of.
  uint64_t edits_waiting REMORA_ZERO;    // Tickets of edits and motion that are not done.
  // Not zero if the answer to this client's last edit said that the server can't save its edits,
  // as on a full disk. They are applied, but a restart of the server would lose them.
  uint64_t edits_unsaved REMORA_ZERO;
  uint64_t probes REMORA_ZERO;                // Reflection probes held now.
  uint64_t probe_bytes_received REMORA_ZERO;  // Their part of `bytes_received`.
  uint64_t reserved[8] REMORA_ZERO;
} RemoraClientState;

// What came of a call that did not block. Its arrays last as long as its ticket.
typedef struct RemoraOutcome {
  RemoraCode code REMORA_ZERO;
  const char* error REMORA_ZERO;    // One line that names the cause, or empty.
  uint64_t revision REMORA_ZERO;    // The world's first that has the edits, or the one measured.
  const uint32_t* ids REMORA_ZERO;  // For each edit, the id of what it made or touched, else zero.
  size_t id_count REMORA_ZERO;
  // The nodes that were not moved or posed, because they are gone or not the caller's to change.
  const uint32_t* skipped_nodes REMORA_ZERO;
  size_t skipped_node_count REMORA_ZERO;
  // From reading models that the server did not have, and why it can't save the edits, if so.
  const char* const* warnings REMORA_ZERO;
  size_t warning_count REMORA_ZERO;
  const RemoraFloat3* direct_lux REMORA_ZERO;  // For each spot that was measured.
  size_t direct_count REMORA_ZERO;
  uint64_t reserved[8] REMORA_ZERO;
} RemoraOutcome;

// How to make a world. What is zero is as the server's flags have it.
typedef struct RemoraWorldOptions {
  // A .gltf or .glb, relative to the server's scene folder. Default: the built-in scene.
  const char* scene REMORA_ZERO;
  const RemoraFloat3* sky_nits REMORA_ZERO;
  double unit_scale REMORA_ZERO;  // Metres for each unit of the scene's file.
  uint32_t cells REMORA_ZERO;     // Slots in its table, no more than the server's --cells.
  float cell_size_m REMORA_ZERO;  // Of level 0.
  uint64_t reserved[8] REMORA_ZERO;
} RemoraWorldOptions;

typedef struct RemoraWorldInfo {
  const char* name REMORA_ZERO;
  const char* scene REMORA_ZERO;  // The name of its file. Empty for the built-in scene.
  uint64_t revision REMORA_ZERO;
  uint64_t clients REMORA_ZERO;
  uint64_t device_bytes REMORA_ZERO;
  uint64_t reserved[7] REMORA_ZERO;
} RemoraWorldInfo;

#endif
