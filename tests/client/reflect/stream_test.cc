// Probes from a store, through messages, to a client's slots.
#include <gtest/gtest.h>

#include <random>

#include "client/reflect/buffer_maths.h"
#include "client/reflect/probe_slots.h"
#include "client/stream/probe_replica.h"
#include "server/stream/probe_sender.h"

namespace remora::test {
namespace {

constexpr int kMetreLevel = 4;

Key KeyAlongX(int x) { return ProbeKey({x, 0, 0}, kMetreLevel); }

// In the middle of its cell, with nothing near, and textured so that it has some size.
ProbePtr EvenProbe(int x, float nits) {
  ProbeMaps maps{{}, std::vector(kSmallProbeTexels, 100.0f)};
  for (int i = 0; i < kProbeTexels; ++i) {
    maps.radiance_nits.emplace_back(nits * (RemoraHash(uvec2(i, x)) % 2 == 0 ? 0.7f : 1.3f));
  }
  return std::make_shared<Probe>(QuantizeProbe(KeyAlongX(x), 0x808080, maps, nullptr));
}

class ProbeStream : public testing::Test {
 protected:
  ProbeStream() { Connect(); }

  void Connect() {
    sender_ = {};
    v1::Hello hello;
    replica_.Describe(hello);
    client_.wants_probes = hello.probe_format() == kProbeFormat;
    client_.probes = kMinProbes;
    for (int i = 0; i < hello.held_probes().ids_size(); ++i) {
      client_.held_probes.push_back({hello.held_probes().ids(i), hello.held_probes().hashes(i)});
    }
  }

  void Publish(int x, ProbePtr probe) { store_.Apply({{{KeyAlongX(x), std::move(probe)}}}); }

  void Want(int first, int count) {
    std::vector<Key> keys;
    for (int x = first; x < first + count; ++x) keys.push_back(KeyAlongX(x));
    wanted_ = std::make_shared<const std::vector<Key>>(keys);
  }

  // Returns the message's bytes.
  size_t Step(bool is_final, size_t bytes = 16'000) {
    now_ += std::chrono::milliseconds(30);
    sender_.Update(store_, client_, wanted_);
    client_.held_probes.clear();
    v1::ServerMessage message;
    sender_.Compose(store_, bytes, is_final, now_, message);
    EXPECT_EQ(replica_.Apply(message, {}), absl::OkStatus());
    return message.ByteSizeLong();
  }

  size_t Drain() {
    size_t bytes = Step(true);
    while (sender_.unfinished()) bytes += Step(true);
    return bytes;
  }

  void ExpectInStep() const {
    std::set<Key> held;
    for (const ShadedProbePtr& probe : replica_.set()->probes()) {
      held.insert(probe->probe->key);
      ASSERT_NE(store_.Find(probe->probe->key), nullptr);
      EXPECT_EQ(store_.Find(probe->probe->key)->hash(), probe->hash);
    }
    EXPECT_LE(held.size(), kMinProbes);
    for (const Key key : *wanted_) EXPECT_EQ(held.contains(key), store_.Find(key) != nullptr);
  }

  ProbeStore store_;
  ProbeSender sender_;
  ProbeReplica replica_{kMinProbes};
  ClientState client_;
  ProbeKeys wanted_;
  StreamTime now_;
};

TEST_F(ProbeStream, BothEndsAgreeThroughWalksChangesAndReconnections) {
  std::mt19937 random(5);
  for (int x = 0; x < 30; ++x) Publish(x, EvenProbe(x, 10));
  for (int round = 0; round < 25; ++round) {
    const int first = static_cast<int>(random() % 18);
    Want(first, 12);
    const int x = static_cast<int>(random() % 30);
    Publish(x, EvenProbe(x, static_cast<float>(1 + random() % 100)));
    if (x < first) Publish(x, nullptr);
    Step(false, 1);
    if (random() % 4 == 0) Connect();
    Drain();
    ExpectInStep();
  }
}

TEST_F(ProbeStream, WhatAClientBroughtAlongGoesEvenIfTheWorldNeverSettles) {
  for (int x = 0; x < 4; ++x) Publish(x, EvenProbe(x, 10));
  Want(0, 4);
  Drain();
  Publish(0, nullptr);
  Want(1, 3);
  Connect();
  Step(false);
  EXPECT_EQ(replica_.set()->probes().size(), 4);
  for (int step = 0; step < 100; ++step) Step(false);
  ExpectInStep();
  EXPECT_FALSE(sender_.unfinished());
}

TEST_F(ProbeStream, SendsOnlyWhatDiffers) {
  for (int x = 0; x < 8; ++x) Publish(x, EvenProbe(x, 10));
  Want(0, 8);
  const size_t whole = Drain() / 8;
  Connect();
  EXPECT_EQ(Drain(), 0);
  Want(4, 4);
  Drain();
  Want(0, 8);
  EXPECT_EQ(Drain(), 0);

  auto touched = std::make_shared<Probe>(*EvenProbe(3, 10));
  touched->coefficients[700] += 9;
  Publish(3, touched);
  EXPECT_LT(Drain(), whole / 8);
  ExpectInStep();
}

TEST_F(ProbeStream, ProbesThatKeepChangingGetAShareOfTheRate) {
  client_.bytes_per_second = 40'000;
  Want(0, 4);
  const std::array versions = {EvenProbe(0, 10), EvenProbe(7, 10)};
  size_t bytes = 0;
  for (int step = 0; step < 1000; ++step) {
    auto probe = std::make_shared<Probe>(*versions[step / 4 % 2]);
    probe->key = KeyAlongX(step % 4);
    Publish(step % 4, probe);
    const size_t sent = Step(false);
    if (step >= 500) bytes += sent;
  }
  EXPECT_NEAR(static_cast<double>(bytes) / (500 * 0.03) / 40'000, 0.125, 0.02);
}

TEST(ProbeReplica, RefusesProbesThatItDidNotAskFor) {
  v1::ServerMessage message;
  message.add_probes()->set_key(KeyAlongX(0));
  EXPECT_TRUE(absl::IsDataLoss(ProbeReplica(0).Apply(message, {})));
}

ProbeSetPtr SetAlongX(int first, int count) {
  std::vector<ShadedProbePtr> probes;
  for (int x = first; x < first + count; ++x) {
    probes.push_back(std::make_shared<ShadedProbe>(EvenProbe(x, x % 2 == 0 ? 10 : 20)));
  }
  return std::make_shared<ProbeSet>(Lattice(), probes);
}

TEST(ProbeSet, BlendsWithoutAStepFromProbeToProbe) {
  const ProbeSetPtr set = SetAlongX(0, 4);
  float last = 10;
  float brightest = 0;
  for (int mm = 500; mm <= 3500; mm += 5) {
    const float nits = set->Reflect({mm / 1000.0, 0.2, 0.4}, {0, 1, 0}, {0, 1, 0}, 0.7f, {}).y;
    EXPECT_NEAR(nits, last, 0.5) << "at " << mm << " mm";
    brightest = std::max(brightest, last = nits);
  }
  EXPECT_NEAR(brightest, 20, 1);
}

TEST(ProbeSlots, ProbesFadeInAndOut) {
  ProbeSlots slots(kMinProbes);
  std::vector<int> weights(slots.size());
  for (const ProbeSetPtr& set : {SetAlongX(0, 16), SetAlongX(1, 16), SetAlongX(5, 3)}) {
    do {
      const ProbeSlots::Frame frame = slots.Advance(set, 4);
      EXPECT_LE(frame.uploads.size(), 4);
      for (size_t slot = 0; slot < weights.size(); ++slot) {
        const auto weight = static_cast<int>(frame.index.at(kRemoraProbeIndexWords + slot) >> 24);
        EXPECT_LE(std::abs(weight - std::exchange(weights[slot], weight)), 255 / 10);
      }
    } while (!slots.up_to_date());
    EXPECT_EQ(std::ranges::count(weights, 255), set->probes().size());
    EXPECT_TRUE(slots.Advance(set, 4).index.empty());
  }
}

TEST(ProbeSlots, ProbesThatKeepChangingTakeTurns) {
  ProbeSlots slots(kMinProbes);
  std::vector<Key> uploaded;
  for (int frame = 0; frame < 6; ++frame) {
    std::vector<ShadedProbePtr> probes;
    for (const int x : {0, 1, 2}) probes.push_back(std::make_shared<ShadedProbe>(EvenProbe(x, 10)));
    const auto step = slots.Advance(std::make_shared<ProbeSet>(Lattice(), probes), 1);
    uploaded.push_back(step.uploads.at(0).probe->probe->key);
  }
  for (int frame = 0; frame < 6; ++frame) EXPECT_EQ(uploaded[frame], KeyAlongX(frame % 3));
}

}  // namespace
}  // namespace remora::test
