#pragma once

#include <variant>

#include <weir/io/state_file.hpp>
#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

#include "answer.hpp"
#include "arguments.hpp"

namespace weir::cli {

/// The sketch of any of the three commands.
using Analysis = std::variant<EigenSketch, PcaSketch, RegressionSketch>;

/// An empty sketch for a command, or for the kind of a state.
Analysis begin_analysis(const std::string& kind, const Arguments& arguments);

/// The arguments that a state was made with, for the command line to add to.
Arguments arguments_of(const Snapshot& snapshot);

Analysis restore_analysis(const Snapshot& snapshot);

inline Sketch& sketch_of(Analysis& analysis) {
  return std::visit([](Sketch& sketch) -> Sketch& { return sketch; }, analysis);
}

/// Solves, and prints or writes what the arguments ask for.
class Presenter {
 public:
  /// Reads the list of names, and tries the output paths, before any time goes into a pass.
  explicit Presenter(const Arguments& arguments);

  /// Throws if the list of names cannot belong to rows of that width.
  void check_width(std::uint64_t width) const;

  /// `workspace` is as in PairOptions.
  [[nodiscard]] Answer solve(const Analysis& analysis, const std::vector<InputRecord>& inputs,
                             bool running = false, std::size_t workspace = 0) const;

  void show(const Answer& answer) const;

 private:
  const Arguments& arguments_;
  std::vector<std::string> names_;
};

void print(std::string_view text);
void warn(std::string_view message);

}  // namespace weir::cli
