#pragma once

#include <variant>

#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/regression/regression_sketch.hpp>
#include <weir/operators/svd/svd_sketch.hpp>

namespace weir {

/// One of weir's sketches, for a program that learns which only as it runs. This is the list of
/// kinds that the command, Python and saved states go by.
using AnySketch = std::variant<EigenSketch, PcaSketch, RegressionSketch, SvdSketch>;

AnySketch restore_sketch(const Snapshot& snapshot, const ScratchOptions& scratch = {});

/// The budget that a sketch was made with.
std::size_t budget_of(const Snapshot& snapshot);

inline Sketch& sketch_of(AnySketch& any) {
  return *std::visit([](Sketch& sketch) { return &sketch; }, any);
}

inline const Sketch& sketch_of(const AnySketch& any) {
  return *std::visit([](const Sketch& sketch) { return &sketch; }, any);
}

}  // namespace weir
