#pragma once

#include <map>
#include <mutex>

#include <weir/operators/analysis.hpp>

namespace weir {

/// Passes scores on. Those of an input that names its rows get the names in place of their ids, and
/// are joined by the scores of the rows that the input leaves out for having no entries.
class NamedScores final : public Sink {
 public:
  NamedScores(Operator scoring, Sink& into) : scoring_{std::move(scoring)}, into_{into} {}

  /// The step that must come before this sink.
  [[nodiscard]] Operator step();

  void update(const Batch& batch) override;

 private:
  struct Input {
    std::shared_ptr<const Schema> source;
    std::uint64_t rows = 0;  ///< That have been passed on.
    std::vector<double> empty_row{};
    std::uint64_t first_named = 0;
    std::vector<std::string> names{};  ///< Of a window of rows, since all need not fit in memory.
  };

  [[nodiscard]] Input* find(std::uint32_t input);
  [[nodiscard]] static std::string next_name(Input& input);
  void add_row(Input& input, std::span<const double> scores);
  void add_empty_rows(Input& input, std::uint64_t end);
  void flush();

  Operator scoring_;
  Sink& into_;
  std::mutex mutex_;
  std::map<std::uint32_t, Input> inputs_;
  std::shared_ptr<const Schema> schema_;
  Batch out_;
};

}  // namespace weir
