// Lets the client's tests run a second time, over the WebSocket.
#pragma once

namespace remora::test {

// True in a program that links over_websocket.cc. A ServerProcess then has a --web port as its
// address, and the program "remora" is one that speaks to such a port.
inline bool over_websocket = false;

}  // namespace remora::test
