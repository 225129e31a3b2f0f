// How a world divides its paths, the rays of its sweeps and its table among its clients.
//
// The unit is what one ordinary viewer wants. A party that wants more, by its resolution, its
// number of views or spots, or by jumping from place to place, gets the rest only where nobody else
// needs it.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "kernels/stages/discover.h"
#include "server/world/world.h"

namespace remora {

// What one client gets.
struct Share {
  int importance = kTopImportance;
  uint32_t thinning = 1;  // It gets one in this many of the rays and visits that it asks for.
  // Factors on its views' resolution: that the thinned rays can cover, and that fits its share of
  // the table.
  float resolution = 1;
  float fair_resolution = 1;
  float spot_excess = 1;  // Its spots are this many times as many as fit that share.
};

class Shares {
 public:
  // For a table of that many cells.
  Shares(const Lattice& lattice, uint32_t cells) : lattice_(lattice), cells_(cells) {}

  // A client's interest has changed. An empty one forgets the client.
  void Set(uint64_t client, const Interest& before, const Interest& now, size_t spots_and_stops);

  // After each sweep that marks. True if that may have changed a share.
  bool FadeTrails();

  struct Division {
    std::vector<Share> shares;  // In the order of the clients' numbers.
    size_t parties = 0;
  };
  [[nodiscard]] Division Divide() const;

 private:
  using Party = std::pair<uint64_t, uint64_t>;

  // What a client, or a party, asks for now.
  struct Appetite {
    double views = 0;    // Their number,
    double viewers = 0;  // the ordinary viewers that want as many cells,
    double ahead = 0;    // and as many as they want ahead of their motion.
    double spots = 0;
  };
  // What a party has left behind in the last sweeps. Those cells still count as wanted.
  struct Trail {
    double viewers = 0;
    double spots = 0;
  };
  struct Client {
    Party party;
    Appetite appetite;
  };

  void ExtendTrail(const Party& party, const Interest& before, const Interest& now);
  [[nodiscard]] Share ShareOf(const Appetite& appetite, const Trail& trail, size_t parties) const;

  Lattice lattice_;
  uint32_t cells_;
  std::map<uint64_t, Client> clients_;
  std::map<Party, Trail> trails_;
};

}  // namespace remora
