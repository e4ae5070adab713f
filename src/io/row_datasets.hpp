// The tables of a tracks file whose entries each lie on a pad row.
#pragma once

#include "event/flood.hpp"
#include "event/frame.hpp"
#include "event/residual.hpp"
#include "io/datasets/dataset_writer.hpp"

namespace driftline {

void writeFloods(DatasetWriter& file, const Frame& frame, const std::vector<Flood>& floods);

/// `tableRow` renumbers the clusters unless it is empty.
void writeResiduals(DatasetWriter& file, const Detector& detector, const std::vector<Residual>& residuals,
                    const std::vector<u32>& tableRow);

}  // namespace driftline
