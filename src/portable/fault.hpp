// How a kernel reports that it cannot go on.
#pragma once

#include "portable/atomics.hpp"

namespace driftline {

enum class Fault : u32 {
  capacity,   ///< the numbers are what was needed and what there is room for
  invariant,  ///< the numbers are whatever helps to find the bug
};

/// The first fault since the host last looked.
struct FaultRecord {
  u32 raised;
  Fault fault;
  u32 place;
  u32 line;
  u64 first, second;
};

/// A kernel's member, from Queue::faults. The queue throws when it next waits; until then kernels run on, so one that
/// raises a fault must still leave indices that are safe to use.
class FaultSink {
 public:
  FaultSink() = default;
  DL_FN FaultSink(FaultRecord* record, u32 place) : record_(record), place_(place) {}

  DL_FN void raise(Fault fault, u64 first, u64 second, u32 line = __builtin_LINE()) const {
    if (addGlobal(&record_->raised, 1U) != 0) return;
    record_->fault = fault;
    record_->place = place_;
    record_->line = line;
    record_->first = first;
    record_->second = second;
  }

 private:
  FaultRecord* record_ = nullptr;
  u32 place_ = 0;
};

}  // namespace driftline
