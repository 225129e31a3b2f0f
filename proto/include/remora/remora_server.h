// A server inside the caller's own process: the C API of libremora-server. local_server.h wraps it
// for C++. It needs the libremora of its own release.
//
// It is remora-server on threads of its own, and clients reach it over loopback. Any thread may
// call any function. A result is a RemoraCode of types.h, and so 0 for success.
#ifndef REMORA_REMORA_SERVER_H_
#define REMORA_REMORA_SERVER_H_

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct RemoraServer RemoraServer;

// One line on why this thread's last failed call of this header failed.
const char* remora_server_last_error(void);

// Takes the arguments of remora-server, such as {"house.glb", "--sky", "100,100,100"}, and returns
// once the scene is loaded. On an error `*server` is null.
//
// Three things differ from the program. It listens on a free port of loopback, and logs only
// warnings and errors, unless flags say otherwise. And it always asks for a token.
int remora_server_start(const char* const* arguments, size_t count, RemoraServer** server);

// For RemoraClientOptions. The token is an editor's, for every world. Both last as the server does.
const char* remora_server_address(const RemoraServer* server);
const char* remora_server_token(const RemoraServer* server);

// Signs a token for every world, which no other server accepts. `role` is "viewer", "contributor",
// "player" or "editor", and a player needs a `subject`. `*token` is valid until this thread's next
// call of this function.
int remora_server_mint_token(const RemoraServer* server, const char* role, const char* subject,
                             double seconds, const char** token);

// Ends the streams, saves the caches and frees the server. An error says that a cache could not be
// saved, or that the device had failed. Accepts null.
int remora_server_stop(RemoraServer* server);

#ifdef __cplusplus
}
#endif

#endif
