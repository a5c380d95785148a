#pragma once

#include <string_view>
#include <variant>

#include <weir/operators/eigen/eigen_sketch.hpp>
#include <weir/operators/pca/pca_sketch.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

namespace weir {

/// One of weir's sketches, for a program that learns which only as it runs.
using AnySketch = std::variant<EigenSketch, PcaSketch, RegressionSketch>;

struct AnyOptions {
  EigenOptions eigen{};
  PcaOptions pca{};
  RegressionOptions regression{};
};

/// An empty sketch of the kind "eigs", "pca" or "regress".
AnySketch begin_sketch(std::string_view kind, const AnyOptions& options = {});

/// The options that a sketch was made with. Those of the other kinds get its memory and seed.
AnyOptions options_of(const Snapshot& snapshot);

AnySketch restore_sketch(const Snapshot& snapshot, const ScratchOptions& scratch = {});

inline Sketch& sketch_of(AnySketch& any) {
  return *std::visit([](Sketch& sketch) { return &sketch; }, any);
}

inline const Sketch& sketch_of(const AnySketch& any) {
  return *std::visit([](const Sketch& sketch) { return &sketch; }, any);
}

}  // namespace weir
