#include "tests/support/over_websocket.h"

namespace remora::test {
namespace {

[[maybe_unused]] const bool kSetAtStart = over_websocket = true;

}  // namespace
}  // namespace remora::test
