#include "stages/cluster/digit_order.hpp"

#include "compute/algorithms.hpp"
#include "stages/cluster/digit_order_kernels.hpp"

namespace driftline {
namespace {

/// Digits of one cell come in the sequence that `order` gives them.
void sortByCell(Queue& queue, DeviceDigits& digits, Span<const u32> order) {
  const u32 count = digits.size();
  const auto cells = queue.allocate<u64>(count);
  const auto adc = queue.allocate<u32>(count);
  queue.run(count, KeyDigitsByCell{digits.view(), order, cells, adc});
  digits = DeviceDigits(queue, 0);
  sortByKey(queue, cells.span(), adc.span(), DigitView::cellBits);
  digits = DeviceDigits(queue, count);
  queue.run(count, PlaceSortedDigits{cells, adc, digits.target()});
}

Buffer<u32> orderByAdc(Queue& queue, Span<const u16> adc) {
  auto order = queue.allocate<u32>(adc.size());
  const auto keys = queue.allocate<u32>(adc.size());
  queue.run(adc.size(), KeyDigitsByAdc{adc, keys, order});
  sortByKey(queue, keys.span(), order.span(), 16);
  return order;
}

}  // namespace

DigitSurvey surveyDigits(Queue& queue, DigitView digits, u32 lowestAdc, u32 highestAdc) {
  const auto findings = queue.allocateFilled<u32>(1024, 0);
  queue.run(digits.size(), SurveyDigits{digits, lowestAdc, highestAdc, findings});
  u32 all = 0;
  for (const u32 found : queue.download(findings)) all |= found;
  return {(all & digitsUnsorted) != 0, (all & digitsRepeated) != 0, (all & digitsOutOfRange) != 0};
}

DigitSurvey orderDigits(Queue& queue, DeviceDigits& digits, DigitSurvey survey) {
  if (!survey.unsorted) return survey;
  sortByCell(queue, digits, {});
  survey = surveyDigits(queue, digits.view());
  // Only digits of one cell can still be out of order, which is too rare to pay for in every sort.
  if (survey.unsorted) sortByCell(queue, digits, orderByAdc(queue, digits.view().adc));
  return {.repeated = survey.repeated};
}

}  // namespace driftline
