// The server's log, on stderr: one line an event, whatever text users put into it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace remora {

enum class Severity : uint8_t { kDebug, kInfo, kWarning, kError };
enum class LogFormat : uint8_t { kPlain, kJson };

// For all the servers of a process.
void ConfigureLog(LogFormat format, Severity least);

// `world` is empty for an event of the whole server.
void Log(Severity severity, std::string_view world, std::string_view message);

// A file's name may be any bytes, but JSON and Protocol Buffers take only UTF-8. This puts U+FFFD
// in place of the rest.
std::string ValidUtf8(std::string_view text);

}  // namespace remora
