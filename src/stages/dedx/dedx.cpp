#include "stages/dedx/dedx.hpp"

#include "stages/dedx/dedx_kernel.hpp"

namespace driftline {

std::vector<Setting> describe(DedxSettings& s) {
  return {
      {"dedx.clip_below", &s.clipBelow, 0, 10, "", "a sample's logarithm counts as at most this far below the mean"},
      {"dedx.clip_above", &s.clipAbove, 0, 10, "", "and as at most this far above"},
  };
}

Buffer<f32> estimateDedx(Queue& queue, const HitLists& lists, Span<const ChargeSample> samples,
                         const DedxSettings& settings) {
  auto dedx = queue.allocate<f32>(lists.size());
  queue.run(lists.size(), EstimateDedx{.lists = lists.view(), .samples = samples, .settings = settings, .dedx = dedx});
  return dedx;
}

}  // namespace driftline
