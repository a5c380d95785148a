#pragma once

namespace weir {

/// The scalars of preconditioned conjugate gradients on A x = b. The caller has the vectors: the
/// residual r, its preconditioned form z, and the direction p.
///
///     p = z + turn(rᵀz) p;   γ = step(pᵀAp);   x += γ p;   r -= γ A p
class ConjugateGradients {
 public:
  [[nodiscard]] double turn(double residual_squares) {
    const double share = rho_ > 0 ? residual_squares / rho_ : 0;
    rho_ = residual_squares;
    direction_squares_ = rho_ + share * share * direction_squares_;
    direction_at_zero_ = 1 + share * direction_at_zero_;
    return share;
  }

  [[nodiscard]] double step(double curvature) {
    const double length = rho_ / curvature;
    gained_ += length * rho_;
    inverse_ritz_sum_ += length * direction_at_zero_;
    return length;
  }

  [[nodiscard]] double residual_squares() const { return rho_; }

  /// Of p, in the norm of the preconditioner.
  [[nodiscard]] double direction_squares() const { return direction_squares_; }

  /// Begins anew from where x is, as a change of the preconditioner needs.
  void restart() { rho_ = inverse_ritz_sum_ = 0; }

  /// By how much the steps have lowered the loss (Hestenes and Stiefel).
  [[nodiscard]] double gained() const { return gained_; }

  /// By how much it could still fall, after turn(). That is at most rᵀz / λ for the least
  /// eigenvalue λ, and Σ 1/θ over the Ritz values stands in for 1/λ.
  [[nodiscard]] double left_to_gain() const {
    return rho_ * (inverse_ritz_sum_ > 1 ? inverse_ritz_sum_ : 1);
  }

 private:
  double rho_ = 0;
  double gained_ = 0;
  double direction_squares_ = 0;
  // p and x are polynomials in A times b. These are their values at 0.
  double direction_at_zero_ = 0;
  double inverse_ritz_sum_ = 0;
};

}  // namespace weir
