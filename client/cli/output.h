// How the commands print any line that has text from a file, a server or the command line in it.
// Whatever that text holds, the line stays one line and can't steer the terminal.
#pragma once

#include <string>

namespace remora::cli {

// To stdout, at once.
void PrintLine(const std::string& line);

// To stderr, after "remora: " and "remora: warning: ".
void PrintMessage(const std::string& message);
void PrintWarning(const std::string& warning);

}  // namespace remora::cli
