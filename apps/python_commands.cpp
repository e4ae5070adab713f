#include "python_commands.hpp"

#include "support/python_process.hpp"

namespace driftline {

std::vector<Command> pythonCommands() {
  return {{"convert", "Turn frames, tracks and archives into HDF5, CSV, Parquet or ROOT tables, and back"},
          {"calibrate", "Derive tables for pads, drift, alignment, distortions, errors and dE/dx from data"},
          {"display", "Draw the detector, clusters and tracks as one HTML file"},
          {"report", "Sum up the quality of tracks as an HTML page and JSON"},
          {"batch", "Reconstruct many files, on this machine or on a cluster"}};
}

void handOverPythonCommand(int count, const char* const* arguments) {
  for (const Command& command : pythonCommands()) {
    if (count > 1 && command.name == arguments[1]) becomePython({arguments + 1, arguments + count});
  }
}

}  // namespace driftline
