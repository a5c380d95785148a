#pragma once

#include <bit>
#include <optional>
#include <span>
#include <string>

#include <weir/engine/batch.hpp>

// A key is a double that names a group. That of a number is the number, however it was stored or
// spelled, and that of other text is a hash of 63 bits. States hold keys, so they never change.
namespace weir {

/// From here on, doubles take neighbouring whole numbers for the same.
inline constexpr double longest_exact_id = 0x1p53;

/// One column of a table, or values that were computed.
struct ColumnView {
  ColumnView(const Batch& table, std::size_t column);
  ColumnView(std::span<const double> values, const Column& of)
      : described{&of}, rows{values.size()}, first_{values.data()} {}

  [[nodiscard]] double operator[](std::size_t row) const { return first_[row * stride_]; }
  [[nodiscard]] bool is_text() const { return described->categorical; }
  /// Whether it is a factor by its type, and not numbers that are kept as text.
  [[nodiscard]] bool is_factor() const { return is_text() && !described->spelling; }
  [[nodiscard]] const std::string& level_at(std::size_t row) const {
    return levels[static_cast<std::size_t>((*this)[row])];
  }

  const Column* described;
  std::size_t rows;
  std::span<const std::string> levels{};

 private:
  const double* first_;
  std::size_t stride_ = 1;
};

/// Nothing unless all of the text is one finite number.
std::optional<double> whole_text_number(std::string_view text);

/// 1 for "TRUE", "True" or "true", and 0 for their opposites.
std::optional<double> truth_in(std::string_view text);

/// The one spelling of a level: "7" for 7 and for "7.0", though not for "007"; "1" for "TRUE"; and
/// "2020-01-31" for that day at midnight.
std::string level_name(std::string_view text);
std::string level_name(double value, const Column& column = {});

double key_of(std::string_view text);

/// One for each row, with NaN for a missing value. Throws a RecordError for a number that may have
/// lost the digits that set it apart.
void keys_of(const ColumnView& column, std::span<double> keys);

/// The key of a pair of groups.
double combined_key(double first, double second);

inline std::uint64_t key_bits(double key) { return std::bit_cast<std::uint64_t>(key); }

}  // namespace weir
