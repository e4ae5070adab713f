#include "archive/digit_record.hpp"

#include <fmt/core.h>

#include <cmath>

namespace driftline {
namespace {

enum Part : u32 { numbers, detector, release, tables, streamSizes, streams, partCount };

}  // namespace

std::vector<std::vector<u8>> leadingPartsOf(const DigitRecord& record) {
  const DigitCodingHeader& header = record.coded.header;
  std::vector<std::vector<u8>> parts(1);
  appendNumber(parts[numbers], header.contentChecksum);
  appendNumber(parts[numbers], record.bz);
  appendNumber(parts[numbers], record.timeBins);
  for (const u32 number : {header.digits, header.image.bins, header.image.lowestAdc}) {
    appendNumber(parts[numbers], number);
  }
  appendNumber(parts[numbers], static_cast<u8>(record.readout == Readout::continuous));
  for (const Bytes part :
       {asBytes(record.detector), asBytes(record.release), record.coded.tables, record.coded.streamSizes}) {
    parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

DigitRecord asDigitRecord(const Record& record) {
  const std::vector<Bytes>& parts = record.parts;
  if (parts.size() != partCount) throw Error(fmt::format("it has {} parts, not {}", parts.size(), u32{partCount}));
  DigitRecord view{.detector = asText(parts[detector]),
                   .release = asText(parts[release]),
                   .coded = {{}, parts[tables], parts[streamSizes], parts[streams]}};
  DigitCodingHeader& header = view.coded.header;
  ByteReader in(parts[numbers]);
  header.contentChecksum = in.number<u64>();
  view.bz = in.number<double>();
  view.timeBins = in.number<u64>();
  for (u32* number : {&header.digits, &header.image.bins, &header.image.lowestAdc}) {
    *number = in.number<u32>();
  }
  const auto continuous = in.number<u8>();
  if (in.left() != 0 || continuous > 1 || !std::isfinite(view.bz)) throw Error("its attributes are impossible");
  view.readout = continuous != 0 ? Readout::continuous : Readout::triggered;
  return view;
}

}  // namespace driftline
