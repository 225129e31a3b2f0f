// Where a connection's WebSockets lead, and how long they wait.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/stream/proxy.h"

namespace remora {

class TlsTrust;

struct SocketTimes {
  // From the look-up of the name to the end of the last handshake. Shorter fails slow links; longer
  // delays the error.
  double open_s = 20;

  // A settled stream is silent, so pings find a dead link. These are the silence before a ping, and
  // the wait for any sign of life after it. Longer times find it later. Together they must exceed
  // the 20 s between the pings of a server that is too busy to read ours.
  double ping_s = 10;
  double pong_s = 20;

  // A socket that has been idle for longer must answer a ping before it gets a call. Shorter adds
  // that round trip to more edits; longer sends more calls into a link that has died unnoticed.
  double fresh_s = 1;
  // The wait for that answer. Shorter gives up good sockets; longer delays the call.
  double confirm_s = 2;
  // A socket that has been idle for longer is given up. Longer would let a call cross the close of
  // a server, after 300 s, or of a usual proxy, after 60 s. Shorter costs more handshakes.
  double idle_s = 50;
};

struct WebRoute {
  std::string address;      // HOST:PORT.
  std::string description;  // For errors: DescribeRoute's.
  std::string name;         // What the server is asked for, and what its certificate must show.
  std::optional<HttpProxy> proxy;
  std::shared_ptr<const TlsTrust> trust;  // Null without TLS.
  SocketTimes times;
};

}  // namespace remora
