// Clients join, leave, stall and send nonsense while edits run. For the long version:
//
//   REMORA_SOAK_SECONDS=1200 build/bin/server_test --gtest_filter='Soak*'
#include <algorithm>
#include <atomic>
#include <deque>
#include <random>
#include <thread>

#include <google/protobuf/unknown_field_set.h>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "tests/server/rpc/fixture.h"

namespace remora::test {
namespace {

using Random = std::mt19937;

double Within(Random& random, double reach) {
  return std::uniform_real_distribution(-reach, reach)(random);
}

v1::ClientMessage LookFrom(dvec3 position_m) {
  v1::ClientMessage message;
  v1::View& view = *message.mutable_interest()->add_views();
  for (int i = 0; i < 3; ++i) view.add_position_m(position_m[i]);
  return message;
}

// Fills some fields with values at the edges of their types, in lists of odd lengths.
void Scramble(google::protobuf::Message& message, Random& random, int depth = 0) {
  using Field = google::protobuf::FieldDescriptor;
  constexpr std::array<double, 8> kNumbers = {0, 1, -1, 0.25, 1e-40, 3e38, NAN, INFINITY};
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  google::protobuf::UnknownFieldSet& raw = *reflection.MutableUnknownFields(&message);
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field* field = message.GetDescriptor()->field(i);
    if (random() % 3 > static_cast<unsigned>(std::min(depth, 1))) continue;
    for (int n = field->is_repeated() ? (random() % 2 != 0 ? 3 : 1) : 1; n > 0; --n) {
      const double number = kNumbers[random() % (random() % 2 != 0 ? 4 : kNumbers.size())];
      if (field->type() == Field::TYPE_DOUBLE) {
        raw.AddFixed64(field->number(), std::bit_cast<uint64_t>(number));
      } else if (field->type() == Field::TYPE_FLOAT) {
        raw.AddFixed32(field->number(), std::bit_cast<uint32_t>(static_cast<float>(number)));
      } else if (field->type() == Field::TYPE_FIXED64) {
        raw.AddFixed64(field->number(), uint64_t{random()} << 32 | random());
      } else if (field->type() != Field::TYPE_MESSAGE) {
        raw.AddVarint(field->number(), ~uint64_t{0} >> random() % 64);
      } else if (random() % 8 == 0) {
        raw.AddLengthDelimited(field->number(), "\xff\xff\xff");
      } else {
        Scramble(field->is_repeated() ? *reflection.AddMessage(&message, field)
                                      : *reflection.MutableMessage(&message, field),
                 random, depth + 1);
      }
    }
  }
}

class SoakTest : public ServerTest {
 protected:
  // Runs `step` again and again on a thread of its own, until the time is up, and at least a few
  // times however slow the machine is.
  void Repeat(absl::Duration pause, const std::function<void(Random&)>& step) {
    threads_.emplace_back([this, pause, step, seed = threads_.size()] {
      Random random(seed);
      for (int steps = 0; steps < 4 || absl::Now() < end_; ++steps) {
        step(random);
        absl::SleepFor(pause);
      }
    });
  }

  void Visit(Random& random) {
    const auto session = WatchFloor(To(address()));
    ViewRequest view;
    for (int steps = 1 + static_cast<int>(random() % 20); steps > 0; --steps) {
      view.position_m = {Within(random, 0.4), Within(random, 0.4), Within(random, 0.4)};
      EXPECT_EQ(session->SetViews({&view, 1}), absl::OkStatus());
      absl::SleepFor(absl::Milliseconds(50));
    }
    ++visits_;
    bricks_ += session->state().bricks_checked;
    mismatches_ += session->state().mismatches;
  }

  // Asks for light, and then neither reads nor acknowledges.
  void Stall() {
    stalled_.push_back(Greet(*connection_).value());
    stalled_.back()->Write(LookFrom(dvec3(0)));
    if (stalled_.size() > 8) stalled_.pop_front();
    ++stalls_;
  }

  void SendNonsense(Random& random) {
    const std::unique_ptr<Call> stream = Greet(*connection_).value();
    v1::ClientMessage message;
    Scramble(message, random);
    message.clear_samples();  // Those that pass are light, which the test could then not predict.
    stream->Write(message);
    stream->CloseWrites();
    const absl::Status status = Drain(*stream);
    EXPECT_THAT(status.code(), testing::AnyOf(StatusCode::kOk, StatusCode::kInvalidArgument,
                                              StatusCode::kResourceExhausted))
        << status;
    ++nonsense_;
    refused_ += status.ok() ? 0 : 1;

    v1::PushRequest push;
    Scramble(push, random);
    const std::unique_ptr<Call> upload = connection_->Start("PushScene", kPatience);
    upload->Write(push);
    upload->CloseWrites();
    EXPECT_NE(Drain(*upload), absl::OkStatus());
  }

  void Edit(Random& random) {
    v1::EditBatch batch = SetGlow(static_cast<float>(100 + Within(random, 90)));
    v1::SetLight& lamp = *batch.add_edits()->mutable_set_light();
    lamp.mutable_light()->set_name("Lamp");
    lamp.mutable_values()->mutable_position_m()->set_x(Within(random, 0.4));
    v1::EditResult result;
    EXPECT_EQ(connection_->Request("Edit", batch, &result, kPatience), absl::OkStatus());
  }

  std::shared_ptr<Connection> connection_;
  std::deque<std::unique_ptr<Call>> stalled_;
  std::atomic<uint64_t> visits_ = 0, stalls_ = 0, nonsense_ = 0, refused_ = 0;
  std::atomic<uint64_t> bricks_ = 0, mismatches_ = 0;
  absl::Time end_;
  std::vector<std::jthread> threads_;
};

TEST_F(SoakTest, NoCrashNoMismatchFlatMemory) {
  const char* text = std::getenv("REMORA_SOAK_SECONDS");
  const absl::Duration length = absl::Seconds(text != nullptr ? std::stod(text) : 3);
  Serve({box_, "--cells", "4096", "--cell-size", "0.25", "--cache", folder_ / "box.remora",
         "--save-interval", "2"});
  connection_ = Connect();
  const auto resident = WatchFloor(To(address()));
  ASSERT_TRUE(FloorShows(*resident, 100));

  end_ = absl::Now() + length;
  for (int i = 0; i < 3; ++i)
    Repeat(absl::Milliseconds(100), [this](Random& random) { Visit(random); });
  Repeat(absl::Milliseconds(500), [this](Random&) { Stall(); });
  Repeat(absl::Milliseconds(50), [this](Random& random) { SendNonsense(random); });
  Repeat(absl::Milliseconds(200), [this](Random& random) { Edit(random); });
  std::array<double, 10> megabytes{};
  for (double& sample : megabytes) {
    absl::SleepFor(length / megabytes.size());
    sample = server_->ResidentMegabytes();
    absl::PrintF("%.1f MB ", sample);
    std::fflush(stdout);
  }
  threads_.clear();
  stalled_.clear();

  v1::EditResult result;
  ASSERT_EQ(connection_->Request("Edit", SetGlow(5), &result, kPatience), absl::OkStatus());
  EXPECT_TRUE(FloorShows(*resident, 5));
  EXPECT_EQ(resident->state().connections, 1u);
  EXPECT_EQ(mismatches_ += resident->state().mismatches, 0u);
  EXPECT_GT(bricks_ += resident->state().bricks_checked, 0u);
  EXPECT_TRUE(WaitUntil([&] { return StatsOf(To(address())).clients() == 1; }));
  absl::PrintF(
      "\n%d visits, %d stalls, %d scrambled messages (%d refused), %d edits, %d bricks checked\n",
      visits_.load(), stalls_.load(), nonsense_.load(), refused_.load(), result.revision(),
      bricks_.load());
  // A short run is still filling its allocator's pools.
  if (length >= absl::Minutes(5)) {
    EXPECT_LT(megabytes.back(), 1.1 * megabytes[2]);
  }
  EXPECT_EQ(server_->Stop().status, 0);
}

}  // namespace
}  // namespace remora::test
