// A subcommand of the `remora` program. Commands describe their flags as plain data, so that only
// main.cc compiles the command-line parser.
#pragma once

#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <glm/glm.hpp>

#include "absl/status/status.h"

namespace remora::cli {

// An option ("--points") or a positional argument ("SOURCE"), and the variable that receives it.
// The variable's value beforehand is the default, which --help shows. Numbers are always finite.
struct Flag {
  using Target = std::variant<bool*, int*, double*, std::string*, std::vector<std::string>*,
                              std::optional<int>*, std::optional<double>*,
                              std::optional<std::string>*, std::optional<glm::dvec3>*,
                              std::optional<glm::dvec4>*>;  // Typed as "1,2,3".

  std::string name;
  Target target;
  std::string help;
  bool required = false;
  bool one_at_a_time = false;
  std::string value_name;
  std::vector<std::string> choices;
  double lowest = std::numeric_limits<double>::lowest();
  double highest = std::numeric_limits<double>::max();

  Flag& Required() {
    required = true;
    return *this;
  }
  // A list that takes one value each time that the flag is given, and not all that follow.
  Flag& OneAtATime() {
    one_at_a_time = true;
    return *this;
  }
  // What --help calls the value, such as "FILE".
  Flag& Value(std::string text) {
    value_name = std::move(text);
    return *this;
  }
  Flag& OneOf(std::vector<std::string> allowed) {
    choices = std::move(allowed);
    return *this;
  }
  // Bounds a number, or each number of a vector, ends included.
  Flag& Within(double low, double high) {
    lowest = low;
    highest = high;
    return *this;
  }
};

class Flags {
 public:
  Flag& Add(std::string name, Flag::Target target, std::string help) {
    Flag& flag = flags_.emplace_back();
    flag.name = std::move(name);
    flag.target = target;
    flag.help = std::move(help);
    return flag;
  }

  [[nodiscard]] const std::deque<Flag>& all() const { return flags_; }

 private:
  std::deque<Flag> flags_;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual void Declare(Flags& flags) = 0;

  // Runs once the flags are set. An error's message goes to stderr as one line, and the exit
  // status is then 1.
  virtual absl::Status Run() = 0;
};

}  // namespace remora::cli
