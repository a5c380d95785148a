#pragma once

#include <cmath>
#include <cstddef>

namespace weir {

/// A number of about 32 digits, as the unevaluated sum of two doubles.
struct DoubleDouble {
  // NOLINTNEXTLINE(google-explicit-constructor): a double is one, without loss.
  constexpr DoubleDouble(double leading = 0, double trailing = 0) : high{leading}, low{trailing} {}

  [[nodiscard]] constexpr double value() const { return high + low; }

  double high;
  double low;
};

constexpr DoubleDouble exact_sum(double a, double b) {
  const double sum = a + b;
  const double part = sum - a;
  return {sum, (a - (sum - part)) + (b - part)};
}

inline DoubleDouble exact_product(double a, double b) { return {a * b, std::fma(a, b, -(a * b))}; }

constexpr DoubleDouble operator-(DoubleDouble a) { return {-a.high, -a.low}; }

constexpr DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble sum = exact_sum(a.high, b.high);
  return exact_sum(sum.high, sum.low + a.low + b.low);
}

constexpr DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }
constexpr DoubleDouble& operator+=(DoubleDouble& a, DoubleDouble b) { return a = a + b; }

inline DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble product = exact_product(a.high, b.high);
  return {product.high, product.low + (a.high * b.low + a.low * b.high)};
}

inline DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double first = a.high / b.high;
  return exact_sum(first, (a - b * first).value() / b.high);
}

inline DoubleDouble sqrt(DoubleDouble a) {
  const double first = std::sqrt(a.high);
  return exact_sum(first, (a - exact_product(first, first)).value() / (2 * first));
}

/// y += factor x, vectorised.
void axpy(std::size_t count, DoubleDouble factor, const DoubleDouble* x, DoubleDouble* y);
void axpy(std::size_t count, double factor, const double* x, DoubleDouble* y);

}  // namespace weir
