// Changes an HDF5 file as another program might have written it.
#pragma once

#include <string>
#include <vector>

namespace driftline {

enum class StoredAs { signed64, bigEndian32, real };

void removeObject(const std::string& path, const std::string& name);
void removeAttribute(const std::string& path, const std::string& name);

/// These three replace what is there, and make groups as needed.
void putDataset(const std::string& path, const std::string& name, const std::vector<double>& values, StoredAs type);
void putAttribute(const std::string& path, const std::string& name, double value);
void putFixedTextAttribute(const std::string& path, const std::string& name, const std::string& text);

/// A dataset of this length that takes no room, since nothing is written to it.
void putUnwrittenDataset(const std::string& path, const std::string& name, std::size_t length);

}  // namespace driftline
