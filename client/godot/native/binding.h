// Makes a C++ class a RefCounted that scripts can create and call.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "client/godot/native/variant.h"

namespace remora::godot {

using Arguments = std::span<const Variant>;

struct Parameter {
  const char* name;
  Type type;
};

struct Method {
  const char* name;
  std::vector<Parameter> parameters;
  Type result;  // kNil for none.
  // The arguments have the parameters' types. What it throws becomes an error in Godot's log, and
  // the script gets the empty value of `result`.
  std::function<Variant(void* self, Arguments)> call;
};

struct Class {
  const char* name;
  void* (*create)();
  void (*destroy)(void* self);
  std::vector<Method> methods;
};

// Godot keeps the class's address until it is unregistered.
void Register(const Class& bound);
void Unregister(const Class& bound);

}  // namespace remora::godot
