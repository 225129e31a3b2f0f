// The extension's entry, and the class RemoraClient as scripts see it.
#include "client/godot/native/binding.h"
#include "client/godot/native/geometry.h"
#include "client/godot/native/script_client.h"

namespace remora::godot {
namespace {

// Binds a function of the client and the arguments, which may return nothing.
template <typename Function>
Method Bind(const char* name, std::vector<Parameter> parameters, Type result, Function function) {
  return {name, std::move(parameters), result, [function](void* self, Arguments arguments) {
            auto& client = *static_cast<ScriptClient*>(self);
            if constexpr (std::is_void_v<decltype(function(client, arguments))>) {
              function(client, arguments);
              return Variant();
            } else {
              return Variant(function(client, arguments));
            }
          }};
}

// Binds a method that takes its one argument as it comes.
template <typename Member>
Method Bind(const char* name, Parameter parameter, Type result, Member member) {
  return Bind(name, std::vector{parameter}, result,
              [member](ScriptClient& client, Arguments in) { return (client.*member)(in[0]); });
}

template <typename Member>
Method Bind(const char* name, Type result, Member member) {
  return Bind(name, std::vector<Parameter>(), result,
              [member](ScriptClient& client, Arguments) { return (client.*member)(); });
}

std::vector<Method> ClientMethods() {
  return {
      Bind("open", {"options", kDictionary}, kString, &ScriptClient::Open),
      Bind("close", kNil, &ScriptClient::Close), Bind("status", kString, &ScriptClient::Status),
      Bind("state", kDictionary, &ScriptClient::State),
      Bind("set_views", {"views", kArray}, kNil, &ScriptClient::SetViews),
      Bind("set_spots", {"spots", kArray}, kNil, &ScriptClient::SetSpots),
      Bind("lookup", {"spot", kDictionary}, kDictionary, &ScriptClient::Lookup),
      Bind("update", {"origin", kVector3}, kDictionary, &ScriptClient::Update),
      Bind("queue", {"edits", kArray}, kInt, &ScriptClient::Queue),
      Bind("set_transforms", {"transforms", kArray}, kInt, &ScriptClient::SetTransforms),
      Bind("set_poses", {"poses", kArray}, kInt, &ScriptClient::SetPoses),
      Bind("measure_direct", {"spots", kArray}, kInt, &ScriptClient::MeasureDirect),
      Bind("take_outcome", std::vector<Parameter>{{"ticket", kInt}}, kDictionary,
           [](ScriptClient& client, Arguments in) { return client.TakeOutcome(in[0].ToInt()); }),
      Bind("drop_ticket", std::vector<Parameter>{{"ticket", kInt}}, kNil,
           [](ScriptClient& client, Arguments in) { client.DropTicket(in[0].ToInt()); }),
      Bind("scene_revision", kInt, &ScriptClient::SceneRevision),
      Bind("find", {{"kind", kString}, {"prefix", kString}}, kDictionary,
           [](ScriptClient& client, Arguments in) { return client.Find(in[0], in[1].ToString()); }),
      Bind("first_mesh_node", kDictionary, &ScriptClient::FirstMeshNode),
      // It does not touch the client, so any thread may call it.
      Bind("triangles_of", {{"positions", kVector3s}, {"indices", kInts}, {"is_strip", kBool}},
           kInts, [](ScriptClient&, Arguments in) {
             const std::vector<uint32_t> triangles =
                 TrianglesOf(in[0].Floats(kVector3s), in[1].Ints(), in[2].ToBool());
             return Variant(std::span(triangles));
           })};
}

const Class& ClientClass() {
  static const Class bound = {
      .name = "RemoraClient",
      .create = []() -> void* { return new ScriptClient; },
      .destroy = [](void* self) { delete static_cast<ScriptClient*>(self); },
      .methods = ClientMethods()};
  return bound;
}

void Initialize(void* /*userdata*/, GDExtensionInitializationLevel level) {
  if (level == GDEXTENSION_INITIALIZATION_SCENE) Register(ClientClass());
}

void Deinitialize(void* /*userdata*/, GDExtensionInitializationLevel level) {
  if (level == GDEXTENSION_INITIALIZATION_SCENE) Unregister(ClientClass());
}

}  // namespace
}  // namespace remora::godot

#ifdef _WIN32
#define REMORA_GODOT_EXPORT __declspec(dllexport)
#else
#define REMORA_GODOT_EXPORT __attribute__((visibility("default")))
#endif

extern "C" REMORA_GODOT_EXPORT GDExtensionBool
remora_godot_start(GDExtensionInterfaceGetProcAddress find, GDExtensionClassLibraryPtr library,
                   GDExtensionInitialization* initialization) {
  remora::godot::api.library = library;
  *initialization = {.minimum_initialization_level = GDEXTENSION_INITIALIZATION_SCENE,
                     .initialize = remora::godot::Initialize,
                     .deinitialize = remora::godot::Deinitialize};
  return remora::godot::api.Load(find) ? 1 : 0;
}
