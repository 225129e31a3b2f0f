// Clients that misbehave towards a server which a benchmark has started. Each does so from when it
// is made until it is destroyed. Failures throw.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "tests/bench/figures.h"
#include "tests/support/stream_client.h"

namespace remora::test {

// Calls a function on a thread of its own, again and again.
class Repeater {
 public:
  Repeater(double period_s, std::function<void()> step);

  // Waits for the call in progress, and throws what any call threw.
  void Stop();

 private:
  std::future<void> outcome_;
  std::jthread thread_;
};

// Asks for as much light as the protocol allows, on four streams: one with 16 views of the highest
// resolution, one that teleports such a view 60 times a second, one with ever new spots and one
// with ever new rays.
class GreedyViewer {
 public:
  // It looks from within this box.
  GreedyViewer(const ConnectionOptions& server, dvec3 low_m, dvec3 high_m);

  void Stop(Figures& figures);

 private:
  dvec3 Anywhere();
  void Step();

  dvec3 low_m_;
  dvec3 high_m_;
  std::mt19937 random_{1};
  int steps_ = 0;
  StreamClient many_views_;
  StreamClient teleporter_;
  StreamClient spots_;
  StreamClient rays_;
  Repeater repeater_;
};

// Fills a world with small copies of a node until the server refuses more. Then it keeps sending a
// batch that doubles a tree of nodes sixteen times, one whose reply is huge, and more copies.
class Hoarder {
 public:
  // Returns once the world is full.
  Hoarder(const ConnectionOptions& server, uint32_t node);

  void Stop(Figures& figures);

 private:
  // False if the server refused it for lack of room.
  bool Apply(const v1::EditBatch& batch, v1::EditResult& result);
  bool Apply(v1::EditBatch batch);
  void Fill();
  void Step();

  StreamClient editor_;
  uint32_t node_;
  absl::Status refusal_;  // The last.
  int rows_ = 0;
  bool has_wordy_nodes_ = true;
  int refused_doublings_ = 0;
  int huge_replies_ = 0;
  std::unique_ptr<Repeater> repeater_;
};

// Starts calls of each kind, and neither sends nor reads a message.
std::vector<std::unique_ptr<Call>> StallCalls(Connection& connection);

// More silent connections than the server has descriptors. It lowers the server's limit first.
class ConnectionCrowd {
 public:
  explicit ConnectionCrowd(const ServerProcess& server);
  ConnectionCrowd(const ConnectionCrowd&) = delete;
  ConnectionCrowd& operator=(const ConnectionCrowd&) = delete;
  ~ConnectionCrowd();

 private:
  std::vector<int> sockets_;
};

}  // namespace remora::test
