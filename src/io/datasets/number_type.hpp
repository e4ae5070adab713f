#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

#include "portable/types.hpp"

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

/// Calls `visit(T{})` with the C++ type.
template <class Visit>
void withNumberType(NumberType type, const Visit& visit) {
  const auto bySize = [&]<class... T>(T... zero) { ((sizeof(T) == type.bytes ? visit(zero) : void()), ...); };
  if (type.kind == NumberType::Kind::real) bySize(f32{}, double{});
  if (type.kind == NumberType::Kind::signedInteger) bySize(i8{}, i16{}, i32{}, i64{});
  if (type.kind == NumberType::Kind::unsignedInteger) bySize(u8{}, u16{}, u32{}, u64{});
}

}  // namespace driftline
