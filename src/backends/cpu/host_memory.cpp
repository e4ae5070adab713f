#include "backends/cpu/host_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "compute/sanitizers.hpp"
#include "support/error.hpp"

namespace driftline {
namespace {

constexpr std::size_t pageBytes = std::size_t{2} << 20U;

/// Batch systems often limit the address space; half of it is then left to the rest of the program.
std::size_t bytesToReserve() {
  rlimit addressSpace{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addressSpace);
  return std::min<std::size_t>(HostMemory::physicalBytes(), addressSpace.rlim_cur / 2);
}

}  // namespace

HostMemory::HostMemory() {
  for (mappedBytes_ = bytesToReserve(); mappedBytes_ >= 2 * pageBytes; mappedBytes_ /= 2) {
    mapping_ = mmap(nullptr, mappedBytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping_ == MAP_FAILED) continue;
    void* aligned = mapping_;
    std::size_t space = mappedBytes_;
    base_ = static_cast<std::byte*>(std::align(pageBytes, pageBytes, aligned, space));
    madvise(mapping_, mappedBytes_, MADV_HUGEPAGE);  // a hint, which may be refused
    return;
  }
  throw Error("out of memory: no address space is left");
}

HostMemory::~HostMemory() {
  allowAccess(base_, pages_.size() * pageBytes);
  munmap(mapping_, mappedBytes_);
}

std::size_t HostMemory::physicalBytes() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t HostMemory::granule() const { return pageBytes; }

std::byte* HostMemory::grow(std::size_t bytes) {
  const std::size_t held = pages_.size() * pageBytes;
  std::byte* piece = base_ + held;
  if (held + bytes + pageBytes > mappedBytes_ || mprotect(piece, bytes, PROT_READ | PROT_WRITE) != 0) return nullptr;
  pages_.resize((held + bytes) / pageBytes);
  forbidAccess(piece, bytes);
  return piece;
}

std::span<HostMemory::Page> HostMemory::pagesOf(const std::byte* first, std::size_t bytes) {
  const auto offset = static_cast<std::size_t>(first - base_);
  return std::span(pages_).subspan(offset / pageBytes, (offset + bytes - 1) / pageBytes - offset / pageBytes + 1);
}

void HostMemory::markUsed(std::byte* first, std::size_t bytes) noexcept {
  allowAccess(first, bytes);
  for (Page& page : pagesOf(first, bytes)) {
    if (page.buffers++ == 0) ++usedPages_;
    if (!std::exchange(page.isResident, true)) ++residentPages_;
  }
  peakUsedPages_ = std::max(peakUsedPages_, usedPages_);
  dropSurplusPages();
  peakResidentPages_ = std::max(peakResidentPages_, residentPages_);
}

void HostMemory::markUnused(std::byte* first, std::size_t bytes) noexcept {
  forbidAccess(first, bytes);
  for (Page& page : pagesOf(first, bytes)) {
    if (--page.buffers == 0) --usedPages_;
  }
}

// A dropped page must be cleared by the system when it is next used, so some surplus is allowed.
void HostMemory::dropSurplusPages() noexcept {
  const std::size_t allowed = peakUsedPages_ + peakUsedPages_ / 16 + 4;
  for (std::size_t page = pages_.size(); residentPages_ > allowed && page-- > 0;) {
    if (pages_[page].buffers != 0 || !pages_[page].isResident) continue;
    madvise(base_ + page * pageBytes, pageBytes, MADV_DONTNEED);
    pages_[page].isResident = false;
    --residentPages_;
  }
}

std::size_t HostMemory::peakBytes(std::size_t /*peakCapacity*/) const { return peakResidentPages_ * pageBytes; }

}  // namespace driftline
