#include "archive/checksum.hpp"

#include <xxhash.h>

#include <algorithm>

namespace driftline {

u64 checksumOf(Bytes bytes, u32 threads) {
  constexpr std::size_t pieceBytes = std::size_t{1} << 20U;
  const std::size_t pieces = (bytes.size() + pieceBytes - 1) / pieceBytes;
  std::vector<u64> hashes(pieces);
  const auto hashPiece = [&](std::size_t piece) {
    const std::size_t first = piece * pieceBytes;
    hashes[piece] = XXH64(&bytes[first], std::min(pieceBytes, bytes.size() - first), 0);
  };
  if (threads > 1 && pieces > 1) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (std::size_t piece = 0; piece < pieces; ++piece) hashPiece(piece);
  } else {
    for (std::size_t piece = 0; piece < pieces; ++piece) hashPiece(piece);
  }
  return XXH64(hashes.data(), pieces * sizeof(u64), 0);
}

}  // namespace driftline
