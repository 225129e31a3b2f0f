// gRPC's own messages in the server's log.
#pragma once

namespace remora {

// They all go to the debug level, as gRPC calls a stranger's failed handshake an error.
void CaptureGrpcLog();

}  // namespace remora
