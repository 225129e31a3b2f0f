#include "tests/bench/worker.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>
#include <utility>

#include <nlohmann/json.hpp>

namespace remora::test {
namespace {

constexpr size_t kMaxPacketBytes = 1 << 16;
constexpr size_t kMaxErrorBytes = 4096;  // It may be all that a program wrote to stderr.

void SendPacket(int socket, const std::string& packet) {
  // A failure shows as the end of the stream at the next ReceivePacket.
  TEMP_FAILURE_RETRY(send(socket, packet.data(), packet.size(), MSG_NOSIGNAL));
}

// Empty once the other process has gone.
std::string ReceivePacket(int socket) {
  std::string packet(kMaxPacketBytes, '\0');
  const ssize_t bytes = TEMP_FAILURE_RETRY(recv(socket, packet.data(), packet.size(), 0));
  packet.resize(std::max<ssize_t>(bytes, 0));
  return packet;
}

// As CBOR, since JSON has no place for a NaN.
std::string EncodeFigures(const Figures& figures) {
  std::string packet;
  nlohmann::json::to_cbor(nlohmann::json{{"counters", figures.counters},
                                         {"label", figures.label},
                                         {"error", figures.error.substr(0, kMaxErrorBytes)}},
                          packet);
  return packet;
}

Figures DecodeFigures(const std::string& packet) {
  const nlohmann::json fields = nlohmann::json::from_cbor(packet);
  return {fields.at("counters"), fields.at("label"), fields.at("error")};
}

[[noreturn]] void ServeJobs(int socket, const Worker::Job& job) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (std::string name; !(name = ReceivePacket(socket)).empty();) {
    Figures figures;
    try {
      job(name, figures);
    } catch (const std::exception& error) {
      figures.error = *error.what() != '\0' ? error.what() : "an error with no message";
    }
    SendPacket(socket, EncodeFigures(figures));
  }
  _exit(0);
}

std::string DescribeEnd(int status) {
  if (WIFSIGNALED(status)) return std::string("ended by a signal: ") + strsignal(WTERMSIG(status));
  return "exited with status " + std::to_string(WEXITSTATUS(status));
}

}  // namespace

Figures Worker::Run(const std::string& name) {
  if (child_ < 0) Start();
  SendPacket(socket_, name);
  const std::string packet = ReceivePacket(socket_);
  if (packet.empty()) return {{}, "", DescribeEnd(Stop())};
  Figures figures = DecodeFigures(packet);
  if (!figures.error.empty()) Stop();  // A CUDA error lasts as long as its process.
  return figures;
}

void Worker::Start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "socketpair");
  }
  std::fflush(nullptr);  // Or the child would write what is buffered a second time.
  child_ = fork();
  if (child_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child_ == 0) {
    close(ends[0]);
    ServeJobs(ends[1], job_);
  }
  close(ends[1]);
  socket_ = ends[0];
}

int Worker::Stop() {
  int status = 0;
  if (child_ < 0) return status;
  close(std::exchange(socket_, -1));
  const pid_t child = std::exchange(child_, -1);
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status;
}

}  // namespace remora::test
