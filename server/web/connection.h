// One connection to the port for browsers: HTTP requests, and after one for /ws, a WebSocket.
#pragma once

#include <functional>
#include <string>

#include <boost/asio/any_io_executor.hpp>

#include "proto/transport/stream_time.h"
#include "server/host/job_thread.h"
#include "server/rpc/sweep_list.h"
#include "server/web/site.h"
#include "server/web/web_server.h"

namespace remora {

// What all connections share. It must outlive them.
struct WebPort {
  const Site site;
  const WebHost host;
  JobThread parser{};  // For CallSocket.
  // Each has a connection close once it has no call, or else at the time that it is given.
  SweepList<std::function<void(StreamTime)>> connections{};
};

// Takes over the socket, and returns at once. The connection does all its work on `strand`, and
// keeps that busy until it is closed and its last call has ended.
void ServeConnection(WebPort& port, const boost::asio::any_io_executor& strand, int socket,
                     const std::string& peer);

}  // namespace remora
