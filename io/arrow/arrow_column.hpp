#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <weir/engine/batch.hpp>
#include <weir/engine/number_type.hpp>
#include <weir/io/arrow/c_interface.hpp>

namespace weir {

/// How to read the cells of one column of Arrow's record batches.
class ArrowColumn {
 public:
  explicit ArrowColumn(const ArrowSchema& field);

  /// A value that is not null, in the array that holds it: the column's or its dictionary's.
  struct Value {
    const ArrowArray* array;
    std::size_t index;
  };

  [[nodiscard]] std::optional<Value> at(const ArrowArray& column, std::size_t row) const;

  [[nodiscard]] bool is_readable() const { return form_ != Form::other; }
  void require_readable() const;
  /// Takes note of the name of its extension type.
  void set_extension(std::string_view extension);
  /// A date or a timestamp, and not a duration.
  [[nodiscard]] bool is_instant() const {
    return format.starts_with("td") || format.starts_with("ts");
  }
  [[nodiscard]] bool is_text() const { return form_ == Form::text || form_ == Form::text_views; }
  [[nodiscard]] bool is_integer() const { return form_ == Form::number && type_.kind != 'f'; }
  /// Its integers or decimals may have more digits than a double.
  [[nodiscard]] bool has_long_digits() const {
    return (is_integer() || form_ == Form::decimal) && type_.bytes >= sizeof(double);
  }
  [[nodiscard]] double rounding() const { return form_ == Form::number ? type_.rounding() : 0; }

  /// Times and durations are in seconds.
  [[nodiscard]] double number(Value value, double origin = 0) const;

  /// The same for `count` rows from `first` on, with NaN for a null, `stride` apart.
  void load(const ArrowArray& column, std::size_t first, std::size_t count, double origin,
            double* out, std::size_t stride) const;

  /// Where the values from `first` on lie, if they are doubles without nulls; or else null.
  [[nodiscard]] const char* doubles(const ArrowArray& column, std::size_t first) const;

  /// The Column::origin that suits values like these.
  [[nodiscard]] double origin_for(const ArrowArray& column) const;

  /// For a column that is_text(). As in CSV, blanks around it do not count.
  [[nodiscard]] std::string_view text(Value value) const;

  /// Any value as a CSV file would have it, with all of its digits.
  [[nodiscard]] std::string spelled(Value value) const;

  /// Bytes in the array that are the same for equal values, and differ for others.
  [[nodiscard]] std::string_view identity(Value value) const;

  /// Nothing unless it is a whole number from 0.
  [[nodiscard]] std::optional<std::uint64_t> id(Value value) const;

  /// The same into one end of each entry. Returns false unless all are plain integers from 0.
  [[nodiscard]] bool load_ids(const ArrowArray& column, std::size_t first, std::span<Entry> entries,
                              std::uint64_t Entry::* end) const;

  std::string name;
  std::string format;
  bool ordered;                     ///< The order of its dictionary has a meaning.
  std::optional<bool> categorical;  ///< Set if its type or its source says so.
  std::string type_name;            ///< For messages, if it is known.

 private:
  enum class Form : std::uint8_t { nulls, number, boolean, time, decimal, text, text_views, other };

  void describe_time();
  void describe_decimal();
  [[nodiscard]] std::string spelled_time(Value value) const;
  [[nodiscard]] const char* bytes_of(Value value) const;

  Form form_ = Form::other;
  NumberType type_{};  // Of a number, a time, a decimal's digits or the offsets of text.
  double units_ = 1;   // That make one, or one second.
  int scale_ = 0;      // The digits after a decimal's point.
  std::optional<NumberType> index_type_;
};

}  // namespace weir
