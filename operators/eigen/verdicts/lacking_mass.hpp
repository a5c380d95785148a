#pragma once

#include <weir/operators/eigen/core/core_matrix.hpp>
#include <weir/operators/eigen/verdicts/readings.hpp>

namespace weir {

/// What the sums of magnitudes in the rows of E say of it, where E is all that the core's matrix K
/// lacks: the spilled entries, and the kept ones that lead out of it. They are sharp where the
/// sketch is not, on rows that have lost little to a large E.
class LackingMass {
 public:
  /// `rows` is an estimate of the rows of the whole matrix, or 0 if there is none.
  LackingMass(const HeavyCore& core, const CoreMatrix& matrix, double rows);

  /// A bound on ‖E‖₂.
  [[nodiscard]] double largest() const { return largest_; }

  /// Narrows the sketch's readings, and adds Reading::lone_shift. `outer_residuals` are those of
  /// the CoreMatrix.
  void refine(Readings& readings, const Trials& trials, const Vector& outer_residuals) const;

 private:
  struct Trial {
    double value;
    Vector weights;  // The |zᵢ|².
    double outer_residual;
  };

  void refine(Reading& reading, const Trial& trial) const;
  [[nodiscard]] Interval lone_shift(const Reading& reading, const Trial& trial) const;
  [[nodiscard]] double hidden_residual(const Reading& reading, const Trial& trial) const;
  [[nodiscard]] Vector yields(const Trial& trial) const;
  [[nodiscard]] double resonance(const Trial& trial) const;

  // For each row of the matrix.
  Vector held_;           // The mass of its entries in K.
  Vector outer_;          // That of its other kept entries.
  Vector most_;           // A bound on its spilled mass, since other rows share its cell.
  Vector own_;            // An unbiased estimate of that mass.
  double deviation_ = 0;  // Of each estimate in `own_`.
  double largest_ = 0;
  double typical_;
  double rows_;
  double total_;
};

}  // namespace weir
