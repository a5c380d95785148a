#pragma once

#include <map>

#include <weir/operators/rows/sample_store.hpp>

namespace weir {

struct RegressionState;

/// The sparse rows of a design that is too wide for a Gram matrix. The label of LIBSVM is column 0,
/// and its features are one further on. Rows that came before the design grew so wide stay in the
/// sums.
struct WideRows {
  static constexpr std::uint64_t no_column = ~std::uint64_t{0};

  /// What the columns of the store mean.
  struct Columns {
    [[nodiscard]] bool labelled() const { return width == 0; }
    [[nodiscard]] std::uint64_t id_of(std::uint64_t column) const {
      return labelled() ? column - 1 : column;
    }
    [[nodiscard]] std::string name_of(std::uint64_t column) const;

    bool operator==(const Columns&) const = default;

    std::uint64_t first = 0;
    std::uint64_t width = 0;  ///< As declared.
    std::uint64_t target = 0;
    std::uint64_t weight = no_column;
    std::map<std::uint64_t, std::string> names{};  ///< Those that are not x1, x2, ...
  };

  void save(Snapshot& snapshot) const;

  SampleStore store;
  Columns columns;
  std::shared_ptr<const Schema> admitted{};  ///< The last that was found to have those columns.
};

/// Whether the options ask for nothing that needs a Gram matrix.
bool may_be_wide(const RegressionState& state);

/// Whether an input's declared width makes the design a wide one.
bool declares_too_many(const RegressionState& state, const Schema& schema);

/// The three steps of a Sink.
void encode_wide(const Batch& batch, Buffer<std::byte>& blocks);
void admit_wide(RegressionState& state, const Batch& batch);
void add_wide(RegressionState& state, const Batch& batch, Buffer<std::byte>& blocks);

void merge_wide(RegressionState& state, const Snapshot& other);

}  // namespace weir
