#include "client/cli/output.h"

#include <cstdio>

#include "proto/wording/printable.h"

namespace remora::cli {

void PrintLine(const std::string& line) {
  std::puts(Printable(line).c_str());
  std::fflush(stdout);
}

void PrintMessage(const std::string& message) {
  std::fprintf(stderr, "remora: %s\n", Printable(message).c_str());
}

void PrintWarning(const std::string& warning) { PrintMessage("warning: " + warning); }

}  // namespace remora::cli
