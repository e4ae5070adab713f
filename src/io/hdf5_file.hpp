// The part of HDF5 that our files need. Every failure throws Error with the file's and the object's name.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "portable/types.hpp"
#include "support/files.hpp"
#include "support/reused_memory.hpp"

namespace driftline {

using Shape = std::vector<u64>;

struct NumberType {
  enum class Kind { unsignedInteger, signedInteger, real };

  Kind kind;
  std::size_t bytes;

  template <class T>
  static constexpr NumberType of() {
    if (std::is_floating_point_v<T>) return {Kind::real, sizeof(T)};
    return {std::is_signed_v<T> ? Kind::signedInteger : Kind::unsignedInteger, sizeof(T)};
  }
};

/// Owns an identifier of the HDF5 library.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(i64 id) : id_(id) {}
  ~Hdf5Handle();
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  Hdf5Handle(Hdf5Handle&&) = delete;
  Hdf5Handle& operator=(Hdf5Handle&&) = delete;

  i64 id() const { return id_; }
  bool valid() const { return id_ >= 0; }

  /// Returns whether all went well, which for a file includes its last writes.
  bool close();

 private:
  i64 id_;
};

bool isHdf5(const std::string& path);

/// Whether this build of the library may be called from several threads.
bool hdf5IsThreadSafe();

/// Names are absolute, as "/clusters/pad". Attributes are the root's.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(std::string path);
  virtual ~Hdf5Reader() = default;

  const std::string& path() const { return path_; }
  /// Makes messages name the file that this one was converted from.
  void standFor(std::string original) { path_ = std::move(original); }
  virtual bool has(const std::string& name) const;
  virtual bool hasAttribute(const std::string& name) const;
  virtual Shape shape(const std::string& name) const;

  /// The length of a dataset that must have one dimension.
  u64 length(const std::string& name) const;

  /// A dataset of the given shape, row by row. Any stored type of number will do; but where T is an integer, every
  /// value must fit it exactly.
  template <class T>
  std::vector<T> read(const std::string& name, const Shape& expected) const {
    std::vector<T> values(checkedCount(name, expected));
    readNumbers(name, NumberType::of<T>(), values.data(), values.size());
    return values;
  }

  /// The same into `values`, whose memory is reused.
  template <class T>
  void readInto(const std::string& name, const Shape& expected, std::vector<T>& values) const {
    resizeToOverwrite(values, checkedCount(name, expected));
    readNumbers(name, NumberType::of<T>(), values.data(), values.size());
  }

  virtual std::string text(const std::string& name) const;
  virtual std::string textAttribute(const std::string& name) const;

  /// Always finite.
  virtual double numberAttribute(const std::string& name) const;

  /// Exact, also beyond 2^53.
  virtual i64 wholeAttribute(const std::string& name) const;

  [[noreturn]] void fail(std::string_view problem) const;

 protected:
  /// For datasets that are not in a file.
  Hdf5Reader(std::string name, std::nullptr_t) : path_(std::move(name)), file_(-1) {}

  /// Reads all values that `shape` counts from an open dataset. False if that fails.
  virtual bool readStored(const std::string& name, i64 dataset, i64 memoryType, void* values) const;

 private:
  i64 openDataset(const std::string& name) const;
  i64 openAttribute(const std::string& name) const;
  virtual std::size_t checkedCount(const std::string& name, const Shape& expected) const;
  virtual void readNumbers(const std::string& name, NumberType type, void* values, std::size_t count) const;

  std::string path_;
  Hdf5Handle file_;
};

/// Writes no time stamps, so that equal content gives equal bytes. Groups are made as names need them.
class Hdf5Writer {
 public:
  explicit Hdf5Writer(OutputFile& output);
  virtual ~Hdf5Writer() = default;

  /// An empty `shape` means one dimension.
  template <class T>
  void write(const std::string& name, const std::vector<T>& values, const Shape& shape = {}) {
    writeNumbers(name, NumberType::of<T>(), values.data(), shape.empty() ? Shape{values.size()} : shape);
  }

  virtual void writeNumbers(const std::string& name, NumberType type, const void* values, const Shape& shape);
  virtual void writeText(const std::string& name, const std::string& text);
  virtual void setAttribute(const std::string& name, const std::string& text);
  virtual void setAttribute(const std::string& name, double number);
  virtual void setAttribute(const std::string& name, i64 number);
  virtual void setAttribute(const std::string& name, const std::vector<double>& numbers, const Shape& shape);

  /// Must be called before the output is committed.
  void close();

 protected:
  /// For datasets that do not go to a file.
  Hdf5Writer() : file_(-1) {}

  i64 fileId() const { return file_.id(); }
  void makeGroupsFor(const std::string& name);
  /// An empty `shape` means a single value.
  virtual void writeDataset(const std::string& name, i64 type, const void* values, const Shape& shape);
  virtual void writeAttribute(const std::string& name, i64 type, const void* value, const Shape& shape);
  void check(bool succeeded) const;

 private:
  OutputFile* output_ = nullptr;
  std::string path_;
  Hdf5Handle file_;
};

}  // namespace driftline
