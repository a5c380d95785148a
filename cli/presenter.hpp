#pragma once

#include <weir/io/state_file.hpp>
#include <weir/operators/any_sketch.hpp>

#include "answer.hpp"
#include "arguments.hpp"

namespace weir::cli {

/// Solves, and prints or writes what the arguments ask for.
class Presenter {
 public:
  /// Reads the list of names, and tries the output paths, before any time goes into a pass.
  explicit Presenter(const Arguments& arguments);

  /// Throws if the list of names cannot belong to rows of that width.
  void check_width(std::uint64_t width) const;

  /// Throws what a solve would throw at once: for its options, and for a `complete` matrix that is
  /// not Hermitian.
  void check(const AnySketch& sketch, bool complete) const;

  /// `workspace` is as in PairOptions.
  [[nodiscard]] Answer solve(const AnySketch& sketch, const std::vector<InputRecord>& inputs,
                             bool running = false, std::size_t workspace = 0) const;

  void show(const Answer& answer) const;

 private:
  const Arguments& arguments_;
  std::vector<std::string> names_;
};

}  // namespace weir::cli
