#pragma once

#include <cstddef>
#include <span>

namespace weir {

/// How a binary number is stored, in NumPy's terms.
struct NumberType {
  char kind = 'f';  ///< b(oolean), i(nteger), u(nsigned) or f(loat).
  std::size_t bytes = sizeof(double);
  bool swapped = false;  ///< In the other byte order than this machine's.

  [[nodiscard]] bool supported() const;
  [[nodiscard]] bool is_double() const {
    return kind == 'f' && bytes == sizeof(double) && !swapped;
  }

  /// As Column::rounding.
  [[nodiscard]] double rounding() const;

  /// Converts consecutive numbers.
  void load(const char* from, std::span<double> to) const;

  /// The same into every `stride`-th place.
  void load_spaced(const char* from, std::size_t count, double* to, std::size_t stride) const;

  /// One number less `origin`, without first rounding a 64-bit integer.
  [[nodiscard]] double load_offset(const char* from, double origin) const;
};

bool all_finite(std::span<const double> values);

/// The Column::origin for values from `lowest` to `highest`: 0 unless they are large and close
/// together, as timestamps are.
double origin_for(double lowest, double highest);

}  // namespace weir
