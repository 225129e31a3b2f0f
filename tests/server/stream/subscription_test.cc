// The server's state machine alone: the rules that it enforces, and how a stream ends.
#include "server/stream/subscription.h"

#include <gtest/gtest.h>

#include <functional>
#include <limits>

#include "proto/codec/wire.h"

namespace remora::test {
namespace {

using Kind = SubscriptionCommand::Kind;

constexpr StreamTime kStart = StreamTime() + std::chrono::hours(1);

absl::Status Deliver(Subscription& subscription, const v1::ClientMessage& message,
                     StreamTime now = kStart) {
  return subscription.Receive(message, message.ByteSizeLong(), now);
}

Subscription Greeted(const SubscriptionOptions& options = {}) {
  Subscription subscription({}, options);
  v1::ClientMessage hello;
  hello.mutable_hello()->set_brick_format(1);
  EXPECT_EQ(Deliver(subscription, hello), absl::OkStatus());
  return subscription;
}

TEST(Subscription, PicksTheNewestBrickFormatThatBothEndsHave) {
  for (const auto& [named, picked] : {std::pair(0, 0), {1, 1}, {2, 2}, {3, 3}, {257, 3}}) {
    Subscription subscription({}, {});
    v1::ClientMessage hello;
    hello.mutable_hello()->set_brick_format(named);
    const bool greeted = Deliver(subscription, hello).ok();
    EXPECT_EQ(greeted ? static_cast<int>(subscription.TakeState().format) : 0, picked);
  }
}

TEST(Subscription, EndsWithTheRuleThatAMessageBroke) {
  const auto code = [](const std::function<void(v1::ClientMessage&)>& write) {
    v1::ClientMessage message;
    write(message);
    Subscription subscription = Greeted({.may_submit_samples = false});
    const absl::Status status = Deliver(subscription, message);
    EXPECT_EQ(subscription.Poll(kStart).value().status, status);
    return status.code();
  };
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  Subscription ungreeted({}, {});
  EXPECT_TRUE(absl::IsInvalidArgument(Deliver(ungreeted, {})));
  EXPECT_EQ(code([](auto& m) { m.mutable_hello()->set_brick_format(1); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.set_acknowledged(1); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_offered()->add_ids(1); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_interest()->add_views(); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_interest()->mutable_spots()->add_footprints_m(1); }),
            kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_interest()->mutable_spots()->add_velocities_m_s(1); }),
            kInvalid);
  EXPECT_EQ(code([](auto& m) {
              const vec3 too_fast(std::numeric_limits<float>::infinity());
              WriteSpots(std::vector<SpotRequest>{{.velocity_m_s = too_fast}},
                         m.mutable_interest()->mutable_spots());
            }),
            kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_rays()->add_footprints_m(1); }), kInvalid);
  EXPECT_EQ(code([](auto& m) { m.mutable_samples(); }), absl::StatusCode::kPermissionDenied);
  EXPECT_EQ(code([](auto& m) {
              const dvec3 nowhere(0, std::numeric_limits<double>::quiet_NaN(), 0);
              WriteViews(std::vector<ViewRequest>{{nowhere}}, m.mutable_interest());
            }),
            kInvalid);
  EXPECT_EQ(code([](auto& m) {
              WriteViews(std::vector<ViewRequest>(kMaxViews + 1), m.mutable_interest());
            }),
            absl::StatusCode::kResourceExhausted);
}

TEST(Subscription, WritesOneMessageAtATimeInOrder) {
  Subscription subscription = Greeted();
  subscription.Send("first");
  subscription.Send("second");
  EXPECT_EQ(subscription.Poll(kStart).value().bytes, "first");
  EXPECT_FALSE(subscription.Poll(kStart));
  subscription.OnWritten();
  EXPECT_EQ(subscription.Poll(kStart).value().bytes, "second");
  EXPECT_EQ(subscription.wake_time(), kNever);
}

TEST(Subscription, FinishesOnceAndAbortsAClientThatDoesNotTakeTheStatus) {
  Subscription subscription = Greeted();
  subscription.Send("never taken");
  subscription.Send("never written");
  ASSERT_EQ(subscription.Poll(kStart).value().kind, Kind::kWrite);
  subscription.Close(absl::UnauthenticatedError("expired"), kStart);
  subscription.Close(absl::CancelledError(), kStart + std::chrono::seconds(1));
  const SubscriptionCommand finish = subscription.Poll(kStart).value();
  EXPECT_EQ(finish.kind, Kind::kFinish);
  EXPECT_EQ(finish.status, absl::UnauthenticatedError("expired"));

  subscription.OnWritten();
  subscription.Send("too late");
  const StreamTime deadline = subscription.wake_time();
  EXPECT_EQ(deadline, kStart + Subscription::kCloseTimeout);
  EXPECT_FALSE(subscription.Poll(deadline - std::chrono::nanoseconds(1)));
  EXPECT_EQ(subscription.Poll(deadline).value().kind, Kind::kAbort);
  EXPECT_FALSE(subscription.Poll(deadline));
  EXPECT_EQ(subscription.wake_time(), kNever);
}

TEST(Subscription, LimitsRequestsButHardlyCountsAcknowledgements) {
  const auto accepted = [](const v1::ClientMessage& message) {
    Subscription subscription = Greeted({.requests_per_s = 2});
    subscription.Send("to acknowledge");
    subscription.Poll(kStart);
    int count = 0;
    while (Deliver(subscription, message).ok()) ++count;
    EXPECT_TRUE(absl::IsResourceExhausted(subscription.Poll(kStart).value().status));
    return count;
  };
  // The hello took one of the burst's ten requests.
  v1::ClientMessage budget;
  budget.mutable_budget()->set_bytes_per_second(1000);
  EXPECT_EQ(accepted(budget), 9);
  v1::ClientMessage acknowledgement;
  acknowledgement.set_acknowledged(1);
  EXPECT_EQ(accepted(acknowledgement), 900);
}

TEST(RateLimit, AllowsABurstAndThenTheRate) {
  RateLimit limit(10);
  const auto allowed = [&](double at_s) {
    int count = 0;
    while (limit.Spend(1, SecondsAfter(kStart, at_s)).ok()) ++count;
    return count;
  };
  EXPECT_EQ(allowed(0), 50);
  EXPECT_EQ(allowed(1), 10);
  EXPECT_EQ(allowed(1000), 50);
}

}  // namespace
}  // namespace remora::test
