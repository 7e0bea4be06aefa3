#include "bindings/compiled/buffer.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace envbatch::compiled {
namespace {

constexpr const char* kTooLarge =
    "The envs gave an integer that does not fit in 32 bits. Turn on jax_enable_x64.";

template <class... Types, class Visit> bool visit_as(const Buffer& buffer, const Visit& visit) {
  return (... || (buffer.holds<Types>() && (visit(static_cast<Types*>(buffer.data)), true)));
}

template <class Visit> bool with_values(const Buffer& buffer, const Visit& visit) {
  return visit_as<float, std::int32_t, bool, double, std::int64_t, std::uint8_t, std::int8_t,
                  std::int16_t, std::uint16_t, std::uint32_t, std::uint64_t>(buffer, visit);
}

template <class From, class To>
void narrow(const void* values, std::size_t length, const Buffer& to, std::size_t first) {
  std::copy_n(static_cast<const From*>(values), length, static_cast<To*>(to.data) + first);
}

template <class From, class To>
void narrow_whole(const void* values, std::size_t length, const Buffer& to, std::size_t first) {
  From lost = 0;
  for (std::size_t index = 0; index < length; ++index) {
    const From value = static_cast<const From*>(values)[index];
    lost |= value ^ static_cast<From>(static_cast<To>(value));
  }
  if (lost) throw std::overflow_error(kTooLarge);
  narrow<From, To>(values, length, to, first);
}

template <class Real> bool read_reals(const Buffer& buffer, std::vector<Real>& values) {
  values.resize(buffer.count);
  return with_values(buffer, [&](auto* each) { std::copy_n(each, buffer.count, values.data()); });
}

}  // namespace

bool Buffer::takes(Type source) const {
  const bool is_halved = source.kind == type.kind && source.bytes == 8 && type.bytes == 4;
  return is_same(source, type) || is_halved;
}

void Buffer::write(std::size_t first, Type source, const void* values, std::size_t length) const {
  if (is_same(source, type)) {
    std::memcpy(static_cast<std::byte*>(data) + first * type.bytes, values, length * type.bytes);
  } else if (type.kind == 'f') {
    narrow<double, float>(values, length, *this, first);
  } else if (type.kind == 'i') {
    narrow_whole<std::int64_t, std::int32_t>(values, length, *this, first);
  } else {
    narrow_whole<std::uint64_t, std::uint32_t>(values, length, *this, first);
  }
}

void Buffer::write_numbers(std::size_t first, const double* values, std::size_t length) const {
  with_values(*this, [&](auto* each) { std::copy_n(values, length, each + first); });
}

bool Buffer::read(std::vector<std::int64_t>& choices) const {
  choices.resize(count);
  return with_values(*this, [&](auto* each) {
    std::transform(each, each + count, choices.data(), [](auto value) -> std::int64_t {
      if constexpr (std::is_floating_point_v<decltype(value)>) {
        if (!(std::abs(value) < 0x1p62) || value != std::floor(value)) return -1;
      }
      return static_cast<std::int64_t>(value);
    });
  });
}

bool Buffer::read(std::vector<float>& values) const { return read_reals(*this, values); }
bool Buffer::read(std::vector<double>& values) const { return read_reals(*this, values); }

}  // namespace envbatch::compiled
