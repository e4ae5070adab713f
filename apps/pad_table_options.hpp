#pragma once

#include "command.hpp"
#include "io/pad_tables.hpp"

namespace driftline {

inline Option channelMapOption(PadTablePaths& paths) {
  return {"--channel-map", &paths.channelMap, "FILE.csv", "channel,sector,row,pad: for digits and tables by channel"};
}

inline void declarePadTables(PadTablePaths& paths, Command& command) {
  command.options.insert(
      command.options.end(),
      {channelMapOption(paths),
       {"--pedestals", &paths.pedestals, "FILE.csv", "sector,row,pad,pedestal: subtracted from each sample"},
       {"--gains", &paths.gains, "FILE.csv", "sector,row,pad,gain: charges are divided by it"},
       {"--time-offsets", &paths.timeOffsets, "FILE.csv", "sector,row,pad,time_offset: in bins, subtracted"},
       {"--dead-pads", &paths.deadPads, "FILE.csv", "sector,row,pad; without a pad, the whole row"}});
}

}  // namespace driftline
