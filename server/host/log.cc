#include "server/host/log.h"

#include <array>
#include <atomic>
#include <memory>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "proto/wording/printable.h"

namespace remora {
namespace {

constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                spdlog::level::err};

std::atomic<LogFormat> log_format = LogFormat::kPlain;

// Never destroyed, as gRPC's threads may log while the process ends.
spdlog::logger& Logger() {
  static auto* logger =
      new spdlog::logger("remora", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return *logger;
}

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string ValidUtf8(std::string_view text) { return nlohmann::json::parse(JsonString(text)); }

void ConfigureLog(LogFormat format, Severity least) {
  log_format = format;
  Logger().set_level(kLevels[static_cast<size_t>(least)]);
  Logger().set_pattern(format == LogFormat::kJson
                           ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                           : "%Y-%m-%dT%H:%M:%S.%eZ %l: %v",
                       spdlog::pattern_time_type::utc);
}

void Log(Severity severity, std::string_view world, std::string_view message) {
  std::string line;
  if (log_format == LogFormat::kJson) {
    if (!world.empty()) line = absl::StrCat(R"("world":)", JsonString(world), ",");
    absl::StrAppend(&line, R"("message":)", JsonString(message));
  } else {
    if (!world.empty()) line = absl::StrCat("[", std::string(world), "] ");
    line += message;
  }
  line = Printable(line);
  Logger().log(kLevels[static_cast<size_t>(severity)], spdlog::string_view_t(line));
}

}  // namespace remora
