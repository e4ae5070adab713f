#pragma once

#include <vector>

#include "compute/device.hpp"

namespace driftline {

/// One reserved range of addresses, backed by huge pages as it is used. Where gaps between buffers would make the
/// resident size much larger than the most that buffers have needed at once, pages in the gaps go back to the system.
class HostMemory final : public DeviceMemory {
 public:
  HostMemory();
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;
  ~HostMemory() override;

  static std::size_t physicalBytes();

  std::size_t granule() const override;
  bool isContiguous() const override { return true; }
  std::byte* grow(std::size_t bytes) override;
  void markUsed(std::byte* first, std::size_t bytes) noexcept override;
  void markUnused(std::byte* first, std::size_t bytes) noexcept override;
  std::size_t peakBytes(std::size_t peakCapacity) const override;

 private:
  struct Page {
    u32 buffers = 0;
    bool isResident = false;
  };

  std::span<Page> pagesOf(const std::byte* first, std::size_t bytes);
  void dropSurplusPages() noexcept;

  void* mapping_ = nullptr;
  std::size_t mappedBytes_ = 0;
  std::byte* base_ = nullptr;  ///< the first whole page of the mapping
  std::vector<Page> pages_;
  std::size_t usedPages_ = 0, peakUsedPages_ = 0;
  std::size_t residentPages_ = 0, peakResidentPages_ = 0;
};

}  // namespace driftline
