#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <weir/engine/batch.hpp>
#include <weir/engine/snapshot.hpp>
#include <weir/operators/linalg/double_double.hpp>
#include <weir/operators/regression/intake/model_spec.hpp>
#include <weir/operators/rows/row_binding.hpp>

namespace weir {

/// The columns of [1 y X], called slots: the ones, the target, the numeric features, and then one
/// for each level of each text column. Slots are only ever added, so sums over earlier rows stay
/// right. Which levels are the reference, and the order of the answer, is decided when solving.
class Design {
 public:
  static constexpr std::uint32_t ones = 0;
  static constexpr std::uint32_t target = 1;

  using Slot = Variable;

  struct Feature {
    /// The column that its indicators are multiplied by, or nothing.
    [[nodiscard]] std::string multiplier() const;

    std::string name;
    bool categorical = false;
    std::uint32_t slot = 0;                         ///< If numeric.
    std::map<std::string, std::uint32_t> levels{};  ///< If categorical.
    std::vector<std::string> level_order{};         ///< As in Column.
    std::vector<TermPart> parts{};                  ///< If it is a formula's term with factors.
  };

  enum class Kind : std::uint8_t {
    empty,    ///< No input yet.
    table,    ///< Fixed columns.
    growing,  ///< Sparse rows whose features show up as they come.
    entries,  ///< Fixed columns, in no order.
  };

  /// Where another design's slots are in this one, and what must be added to their values.
  struct Translation {
    std::vector<std::uint32_t> slots;
    std::vector<DoubleDouble> offsets;
  };

  /// Picks the target and the features among the columns of the first input.
  void define(Kind chosen, std::span<const Column> columns, const RegressionOptions& options,
              const ModelSpec& spec);
  void define(const ModelFrame::Shape& shape, const Formula& formula);

  std::uint32_t add_numeric(const std::string& name);
  std::uint32_t level_slot(std::size_t feature, const std::string& level);

  /// Takes back the slots that were added last.
  void truncate(std::size_t slot_count);

  /// The target and the numeric features.
  [[nodiscard]] std::span<Variable> numbers() {
    return std::span{slots}.subspan(target, dense - target);
  }
  [[nodiscard]] RowSelection selection(const RegressionOptions& options,
                                       const ModelSpec& spec) const;
  [[nodiscard]] std::vector<std::size_t> text_features() const;

  /// Adds the slots that only `other` has. Throws an InputError if the columns do not agree.
  Translation absorb(const Design& other);

  /// The slots of the model, in the order of the answer.
  [[nodiscard]] std::vector<std::uint32_t> model(bool intercept) const;

  /// Throws an InputError if no row has a level that was named as a reference.
  void require_references() const;

  [[nodiscard]] std::size_t factors() const;

  /// For a table: the features and the text in their terms, and then the target.
  [[nodiscard]] std::vector<Column> columns() const;

  void save(Snapshot& snapshot) const;
  static Design load(const Snapshot& snapshot);

  Kind kind = Kind::empty;
  std::vector<Slot> slots;
  std::size_t dense = 0;  ///< How many slots come before the levels.
  std::vector<Feature> features;
  bool shifted = false;  ///< The shifts have been chosen.
  Numbering numbering;   ///< Of a growing design.

 private:
  std::uint32_t add_level(std::size_t feature, const std::string& level);
};

/// Throws an InputError if values of that size have squares that a double cannot sum.
void require_usual_size(const std::string& column, double size);

}  // namespace weir
