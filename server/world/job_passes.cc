#include "server/world/job_passes.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace remora {

TreeLevels::TreeLevels(std::span<const uint32_t> depths) : nodes(depths.size()) {
  std::iota(nodes.begin(), nodes.end(), 0u);
  std::ranges::sort(nodes, std::greater(),
                    [&](uint32_t node) { return uint64_t{depths[node]} << 32 | ~node; });
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (i == 0 || depths[nodes[i]] != depths[nodes[i - 1]]) sizes.push_back(0);
    ++sizes.back();
  }
}

void JobPasses::Add(size_t pass, uint32_t job, uint32_t first_index, uint32_t count) {
  if (pass >= passes_.size()) passes_.resize(pass + 1);
  passes_[pass].runs.push_back({passes_[pass].items, job, first_index});
  passes_[pass].items += count;
}

void JobPasses::AddLevels(size_t first_pass, uint32_t job, std::span<const uint32_t> sizes) {
  uint32_t first_index = 0;
  for (size_t level = 0; level < sizes.size(); ++level) {
    Add(first_pass + level, job, first_index, sizes[level]);
    first_index += sizes[level];
  }
}

std::vector<JobItems> JobPasses::Upload(Uploader& uploader, Holds& holds) const {
  std::vector<JobItems::Run> runs;
  for (const Pass& pass : passes_) runs.insert(runs.end(), pass.runs.begin(), pass.runs.end());
  const JobItems::Run* next = uploader.Upload(runs, holds).data;
  std::vector<JobItems> items(passes_.size());
  for (size_t i = 0; i < items.size() && next != nullptr; ++i) {
    items[i] = {{next, static_cast<uint32_t>(passes_[i].runs.size())}, passes_[i].items};
    next += passes_[i].runs.size();
  }
  return items;
}

}  // namespace remora
