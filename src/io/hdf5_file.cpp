#include "io/hdf5_file.hpp"

#include <fmt/format.h>
#include <hdf5.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <functional>
#include <system_error>
#include <utility>

#include "io/hdf5_checks.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/toml.hpp"

namespace driftline {
namespace {

static_assert(std::is_same_v<hid_t, i64>);

/// The library has one lock for all threads. From this size, we move a dataset's bytes ourselves, outside it.
constexpr std::size_t bulkBytes = std::size_t{64} << 10U;

void prepareLibrary() {
  // The library's exit handler crashes on a file whose closing failed, as on a full disk. We close every file.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

hid_t nativeType(NumberType type) {
  if (type.kind == NumberType::Kind::real) return type.bytes == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  const bool isSigned = type.kind == NumberType::Kind::signedInteger;
  if (type.bytes == 1) return isSigned ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
  if (type.bytes == 2) return isSigned ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
  if (type.bytes == 4) return isSigned ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
  return isSigned ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
}

hid_t newTextType() {
  const hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

hid_t newUntimedProperties(hid_t kind) {
  const hid_t properties = H5Pcreate(kind);
  H5Pset_obj_track_times(properties, false);
  return properties;
}

hid_t openFile(const std::string& path) {
  if (!isHdf5(path)) throw Error(path + ": is not an HDF5 file");
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_sec2(access.id());
  H5Pset_file_locking(access.id(), true, true);  // goes on where the file system has no locks
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id());
  if (file < 0) throw Error(path + ": this HDF5 file is damaged, cut short, or still open for writing");
  return file;
}

hid_t createFile(const std::string& path) {
  prepareLibrary();
  const Hdf5Handle creation(newUntimedProperties(H5P_FILE_CREATE));
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_stdio(access.id());                 // the default driver refuses a path that it cannot resolve
  H5Pset_file_locking(access.id(), false, true);  // nobody else knows the draft's name
  return H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.id(), access.id());
}

/// For a dataset that is stored in the type that is wanted. False if it is not in one piece, or cannot be read.
bool readInBulk(const Hdf5Handle& dataset, void* to, std::size_t bytes) {
  const haddr_t offset = H5Dget_offset(dataset.id());
  const Hdf5Handle file(H5Iget_file_id(dataset.id()));
  void* descriptor = nullptr;
  if (bytes < bulkBytes || offset == HADDR_UNDEF || H5Dget_storage_size(dataset.id()) != bytes ||
      H5Fget_vfd_handle(file.id(), H5P_DEFAULT, &descriptor) < 0) {
    return false;
  }
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = pread(*static_cast<int*>(descriptor), static_cast<u8*>(to) + done, bytes - done,
                                static_cast<off_t>(offset + done));
    if (count <= 0) return false;
    done += static_cast<std::size_t>(count);
  }
  return true;
}

bool holdsNumbers(const Hdf5Handle& type) {
  return H5Tget_class(type.id()) == H5T_INTEGER || H5Tget_class(type.id()) == H5T_FLOAT;
}

void refuseIfProblem(const Hdf5Reader& file, const std::string& what, const std::string& problem) {
  if (!problem.empty()) file.fail(what + " " + problem);
}

/// A reader's `path` may be that of another file, which this one was converted from.
std::string openedPath(hid_t file) {
  std::string path(static_cast<std::size_t>(std::max<ssize_t>(0, H5Fget_name(file, nullptr, 0))), '\0');
  H5Fget_name(file, path.data(), path.size() + 1);
  return path;
}

/// One string of variable or fixed length; `read` fills a buffer given the type.
std::string readString(const Hdf5Reader& file, hid_t fileId, const std::string& what, const Hdf5Handle& type,
                       const Hdf5Handle& space, const std::function<herr_t(hid_t, void*)>& read) {
  if (H5Tget_class(type.id()) != H5T_STRING || H5Sget_simple_extent_npoints(space.id()) != 1) {
    file.fail(what + " must be one string");
  }
  if (H5Tis_variable_str(type.id()) > 0) {
    refuseIfProblem(file, what, problemOfVariableString(fileId, openedPath(fileId), read));
    char* characters = nullptr;
    if (read(type.id(), static_cast<void*>(&characters)) < 0) file.fail(what + " is damaged");
    std::string text = characters == nullptr ? "" : characters;
    H5free_memory(characters);
    return text;
  }
  const std::size_t size = H5Tget_size(type.id());
  if (size > maxTomlBytes) file.fail(fmt::format("{} is longer than {} bytes", what, withThousands(maxTomlBytes)));
  std::string text(size, '\0');
  if (read(type.id(), text.data()) < 0) file.fail(what + " is damaged");
  text.resize(std::strlen(text.c_str()));
  return text;
}

/// Refuses a value that an integer type would not hold exactly, which the library would clamp or round.
void requireFit(const Hdf5Reader& file, const std::string& name, const std::vector<double>& values, NumberType type) {
  const bool isSigned = type.kind == NumberType::Kind::signedInteger;
  const double end = std::ldexp(1.0, static_cast<int>(8 * type.bytes) - (isSigned ? 1 : 0));
  const double lowest = isSigned ? -end : 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] < lowest || values[i] >= end || values[i] != std::floor(values[i])) {
      file.fail(fmt::format("{}[{}] is {}, but must be a whole number from {} to {}", name, i,
                            std::isnan(values[i]) ? "NaN" : fmt::to_string(values[i]), lowest, end - 1));
    }
  }
}

}  // namespace

Hdf5Handle::~Hdf5Handle() { close(); }

bool Hdf5Handle::close() { return valid() && H5Idec_ref(std::exchange(id_, -1)) >= 0; }

bool isHdf5(const std::string& path) {
  prepareLibrary();
  return !readFirstBytes(path, 1).empty() && H5Fis_hdf5(path.c_str()) > 0;
}

bool hdf5IsThreadSafe() {
  hbool_t isSafe = false;
  return H5is_library_threadsafe(&isSafe) >= 0 && isSafe;
}

Hdf5Reader::Hdf5Reader(std::string path) : path_(std::move(path)), file_(openFile(path_)) {}

bool Hdf5Reader::has(const std::string& name) const {
  return H5Lexists(file_.id(), name.c_str(), Hdf5Handle(newAccessWithinFile()).id()) > 0;
}

bool Hdf5Reader::hasAttribute(const std::string& name) const { return H5Aexists(file_.id(), name.c_str()) > 0; }

Shape Hdf5Reader::shape(const std::string& name) const {
  const Hdf5Handle dataset(openDataset(name));
  const Hdf5Handle space(H5Dget_space(dataset.id()));
  std::vector<hsize_t> extents(H5S_MAX_RANK);
  const int rank = H5Sget_simple_extent_dims(space.id(), extents.data(), nullptr);
  if (rank < 0) fail(name + " is damaged");
  return {extents.begin(), extents.begin() + rank};
}

u64 Hdf5Reader::length(const std::string& name) const {
  const Shape extents = shape(name);
  if (extents.size() != 1)
    fail(fmt::format("{} has {}, but must have one", name, counted(extents.size(), "dimension")));
  return extents[0];
}

std::string Hdf5Reader::text(const std::string& name) const {
  const Hdf5Handle dataset(openDataset(name));
  return readString(
      *this, file_.id(), name, Hdf5Handle(H5Dget_type(dataset.id())), Hdf5Handle(H5Dget_space(dataset.id())),
      [&](hid_t type, void* to) { return H5Dread(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, to); });
}

std::string Hdf5Reader::textAttribute(const std::string& name) const {
  const Hdf5Handle attribute(openAttribute(name));
  return std::string(
      trimmed(readString(*this, file_.id(), "the attribute '" + name + "'", Hdf5Handle(H5Aget_type(attribute.id())),
                         Hdf5Handle(H5Aget_space(attribute.id())),
                         [&](hid_t type, void* to) { return H5Aread(attribute.id(), type, to); })));
}

double Hdf5Reader::numberAttribute(const std::string& name) const {
  const Hdf5Handle attribute(openAttribute(name));
  const Hdf5Handle space(H5Aget_space(attribute.id()));
  double value = 0;
  if (!holdsNumbers(Hdf5Handle(H5Aget_type(attribute.id()))) || H5Sget_simple_extent_npoints(space.id()) != 1 ||
      H5Aread(attribute.id(), H5T_NATIVE_DOUBLE, &value) < 0) {
    fail(fmt::format("the attribute '{}' must be one number", name));
  }
  if (!std::isfinite(value)) fail(fmt::format("the attribute '{}' is NaN or infinite", name));
  return value;
}

i64 Hdf5Reader::wholeAttribute(const std::string& name) const {
  const double rounded = numberAttribute(name);
  const Hdf5Handle attribute(openAttribute(name));
  const Hdf5Handle type(H5Aget_type(attribute.id()));
  // The library clamps what does not fit.
  const bool isNative = H5Tequal(type.id(), H5T_NATIVE_INT64) > 0;
  i64 value = 0;
  if (rounded != std::floor(rounded) || (!isNative && std::abs(rounded) >= 0x1p63) ||
      H5Aread(attribute.id(), H5T_NATIVE_INT64, &value) < 0) {
    fail(fmt::format("the attribute '{}' is {}, but must be a whole number of 64 bits", name, rounded));
  }
  return value;
}

void Hdf5Reader::fail(std::string_view problem) const { throw Error(fmt::format("{}: {}", path_, problem)); }

i64 Hdf5Reader::openDataset(const std::string& name) const {
  const Hdf5Handle dataset(H5Dopen2(file_.id(), name.c_str(), Hdf5Handle(newAccessWithinFile()).id()));
  refuseIfProblem(*this, name,
                  dataset.valid() ? problemOfDataset(file_.id(), dataset.id()) : problemOfName(file_.id(), name));
  H5Iinc_ref(dataset.id());
  return dataset.id();
}

i64 Hdf5Reader::openAttribute(const std::string& name) const {
  const Hdf5Handle attribute(H5Aopen(file_.id(), name.c_str(), H5P_DEFAULT));
  refuseIfProblem(*this, "the attribute '" + name + "'",
                  attribute.valid() ? problemOfType(Hdf5Handle(H5Aget_type(attribute.id())).id()) : "is missing");
  H5Iinc_ref(attribute.id());
  return attribute.id();
}

std::size_t Hdf5Reader::checkedCount(const std::string& name, const Shape& expected) const {
  const Shape extents = shape(name);
  if (extents != expected) {
    fail(fmt::format("{} has the shape [{}], but must have [{}]", name, fmt::join(extents, ", "),
                     fmt::join(expected, ", ")));
  }
  double count = 1;
  for (const u64 extent : extents) count *= static_cast<double>(extent);
  refuseIfProblem(*this, name, problemOfCount(file_.id(), Hdf5Handle(openDataset(name)).id(), count));
  return static_cast<std::size_t>(count);
}

void Hdf5Reader::readNumbers(const std::string& name, NumberType type, void* values, std::size_t count) const {
  if (count == 0) return;
  const Hdf5Handle dataset(openDataset(name));
  const Hdf5Handle stored(H5Dget_type(dataset.id()));
  if (!holdsNumbers(stored)) fail(name + " must hold numbers");
  if (H5Tequal(stored.id(), nativeType(type)) > 0 && readInBulk(dataset, values, count * type.bytes)) return;
  const auto readAs = [&](hid_t memoryType, void* to) {
    if (!readStored(name, dataset.id(), memoryType, to)) {
      fail(name + " is damaged, or packed with a filter other than gzip");
    }
  };
  if (type.kind != NumberType::Kind::real && H5Tequal(stored.id(), nativeType(type)) <= 0) {
    std::vector<double> wide(count);
    readAs(H5T_NATIVE_DOUBLE, wide.data());
    requireFit(*this, name, wide, type);
  }
  readAs(nativeType(type), values);
}

bool Hdf5Reader::readStored(const std::string& /*name*/, i64 dataset, i64 memoryType, void* values) const {
  return readInSlabs(dataset, memoryType, values);
}

Hdf5Writer::Hdf5Writer(OutputFile& output)
    : output_(&output), path_(output.path()), file_(createFile(output.draftPath())) {
  check(file_.valid());
}

void Hdf5Writer::writeText(const std::string& name, const std::string& text) {
  const char* characters = text.c_str();
  writeDataset(name, Hdf5Handle(newTextType()).id(), static_cast<const void*>(&characters), {});
}

void Hdf5Writer::setAttribute(const std::string& name, const std::string& text) {
  const char* characters = text.c_str();
  writeAttribute(name, Hdf5Handle(newTextType()).id(), static_cast<const void*>(&characters), {});
}

void Hdf5Writer::setAttribute(const std::string& name, double number) {
  writeAttribute(name, H5T_NATIVE_DOUBLE, &number, {});
}

void Hdf5Writer::setAttribute(const std::string& name, i64 number) {
  writeAttribute(name, H5T_NATIVE_INT64, &number, {});
}

void Hdf5Writer::setAttribute(const std::string& name, const std::vector<double>& numbers, const Shape& shape) {
  writeAttribute(name, H5T_NATIVE_DOUBLE, numbers.data(), shape);
}

void Hdf5Writer::close() {
  errno = 0;
  check(file_.close());
}

void Hdf5Writer::writeNumbers(const std::string& name, NumberType type, const void* values, const Shape& shape) {
  writeDataset(name, nativeType(type), values, shape);
}

void Hdf5Writer::makeGroupsFor(const std::string& name) {
  for (std::size_t slash = name.find('/', 1); slash != std::string::npos; slash = name.find('/', slash + 1)) {
    const std::string group = name.substr(0, slash);
    if (H5Lexists(file_.id(), group.c_str(), H5P_DEFAULT) > 0) continue;
    const Hdf5Handle properties(newUntimedProperties(H5P_GROUP_CREATE));
    check(Hdf5Handle(H5Gcreate2(file_.id(), group.c_str(), H5P_DEFAULT, properties.id(), H5P_DEFAULT)).close());
  }
}

void Hdf5Writer::writeDataset(const std::string& name, i64 type, const void* values, const Shape& shape) {
  errno = 0;
  makeGroupsFor(name);
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  const Hdf5Handle space(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
  const Hdf5Handle properties(newUntimedProperties(H5P_DATASET_CREATE));
  const std::size_t bytes = static_cast<std::size_t>(H5Sget_simple_extent_npoints(space.id())) * H5Tget_size(type);
  if (bytes >= bulkBytes) H5Pset_alloc_time(properties.id(), H5D_ALLOC_TIME_EARLY);
  Hdf5Handle dataset(H5Dcreate2(file_.id(), name.c_str(), type, space.id(), H5P_DEFAULT, properties.id(), H5P_DEFAULT));
  check(dataset.valid());
  if (bytes >= bulkBytes) {
    const haddr_t offset = H5Dget_offset(dataset.id());
    check(offset != HADDR_UNDEF);
    output_->writeAt(offset, {static_cast<const u8*>(values), bytes});
  } else if (bytes > 0) {
    check(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
  }
  check(dataset.close());
}

void Hdf5Writer::writeAttribute(const std::string& name, i64 type, const void* value, const Shape& shape) {
  errno = 0;
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  const Hdf5Handle space(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
  const Hdf5Handle attribute(H5Acreate2(file_.id(), name.c_str(), type, space.id(), H5P_DEFAULT, H5P_DEFAULT));
  check(attribute.valid() && H5Awrite(attribute.id(), type, value) >= 0);
}

void Hdf5Writer::check(bool succeeded) const {
  if (succeeded) return;
  const std::string cause = errno != 0 ? std::generic_category().message(errno) : "the HDF5 library failed";
  throw Error(fmt::format("{}: cannot be written: {}", path_, cause));
}

}  // namespace driftline
