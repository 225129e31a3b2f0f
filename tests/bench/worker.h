// Runs benchmarks in a child process, so that one that crashes or loses its GPU fails alone.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "tests/bench/figures.h"

namespace remora::test {

// One child serves benchmark after benchmark, so that they share loaded scenes and traced truths.
// A failure ends it, and the next benchmark gets a new one. The child is forked, so the calling
// process must have one thread, and must not use CUDA, Vulkan or gRPC itself.
class Worker {
 public:
  // Called in the child. It may throw.
  using Job = std::function<void(const std::string& name, Figures& figures)>;

  explicit Worker(Job job) : job_(std::move(job)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { Stop(); }

  // After an exception, the figures have its message and the counters that were set before it.
  Figures Run(const std::string& name);

 private:
  void Start();
  // Returns the child's status, as waitpid gives it.
  int Stop();

  Job job_;
  pid_t child_ = -1;
  int socket_ = -1;
};

}  // namespace remora::test
