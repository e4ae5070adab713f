#include "support/hdf5_edit.hpp"

#include <hdf5.h>

#include <stdexcept>

#include "io/hdf5_file.hpp"

namespace driftline {
namespace {

hid_t checked(hid_t result) {
  if (result < 0) throw std::runtime_error("a test could not edit its HDF5 file");
  return result;
}

hid_t openToEdit(const std::string& path) { return checked(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)); }

hid_t newDataset(const Hdf5Handle& file, const std::string& name, hid_t type, hsize_t length) {
  H5Ldelete(file.id(), name.c_str(), H5P_DEFAULT);
  const Hdf5Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(links.id(), 1);
  const Hdf5Handle space(H5Screate_simple(1, &length, nullptr));
  return checked(H5Dcreate2(file.id(), name.c_str(), type, space.id(), links.id(), H5P_DEFAULT, H5P_DEFAULT));
}

void putAnyAttribute(const std::string& path, const std::string& name, hid_t type, const void* value) {
  const Hdf5Handle file(openToEdit(path));
  H5Adelete(file.id(), name.c_str());
  const Hdf5Handle space(H5Screate(H5S_SCALAR));
  const Hdf5Handle attribute(H5Acreate2(file.id(), name.c_str(), type, space.id(), H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute.id(), type, value));
}

}  // namespace

void removeObject(const std::string& path, const std::string& name) {
  checked(H5Ldelete(Hdf5Handle(openToEdit(path)).id(), name.c_str(), H5P_DEFAULT));
}

void removeAttribute(const std::string& path, const std::string& name) {
  checked(H5Adelete(Hdf5Handle(openToEdit(path)).id(), name.c_str()));
}

void putDataset(const std::string& path, const std::string& name, const std::vector<double>& values, StoredAs type) {
  hid_t stored = H5T_IEEE_F64LE;
  if (type == StoredAs::signed64) stored = H5T_STD_I64LE;
  if (type == StoredAs::bigEndian32) stored = H5T_STD_U32BE;
  const Hdf5Handle file(openToEdit(path));
  const Hdf5Handle dataset(newDataset(file, name, stored, values.size()));
  checked(H5Dwrite(dataset.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
}

void putAttribute(const std::string& path, const std::string& name, double value) {
  putAnyAttribute(path, name, H5T_NATIVE_DOUBLE, &value);
}

void putFixedTextAttribute(const std::string& path, const std::string& name, const std::string& text) {
  const Hdf5Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type.id(), text.size());
  H5Tset_strpad(type.id(), H5T_STR_NULLPAD);
  putAnyAttribute(path, name, type.id(), text.data());
}

void putUnwrittenDataset(const std::string& path, const std::string& name, std::size_t length) {
  const Hdf5Handle file(openToEdit(path));
  const Hdf5Handle dataset(newDataset(file, name, H5T_STD_U8LE, length));
}

}  // namespace driftline
