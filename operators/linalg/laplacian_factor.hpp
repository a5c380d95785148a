#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include <weir/engine/random.hpp>
#include <weir/operators/linalg/dense.hpp>

namespace weir {

/// An approximate Cholesky factor of a graph's Laplacian, as a preconditioner (Kyng and Sachdeva,
/// in the form of Gao, Kyng and Spielman). Eliminating a vertex would join all of its neighbours. A
/// random tree with the same expectation stands in for that clique, so the edges never grow in
/// number. A graph without cycles is factored exactly.
class LaplacianFactor {
 public:
  struct Link {
    std::uint32_t vertex;
    double weight;
  };

  /// It takes up to that many bytes, at which point add_star() and factor() return false.
  LaplacianFactor(std::uint32_t vertices, std::size_t bytes);

  /// Adds what is left of a star once its centre is eliminated. It changes the links.
  [[nodiscard]] bool add_star(std::vector<Link>& links);

  /// Eliminates the vertex of the least degree, until none is left.
  [[nodiscard]] bool factor();

  [[nodiscard]] Index size() const { return vertices_; }

  /// Solves for each row, whose first size() values are over the vertices.
  void solve(Matrix& vectors) const;

 private:
  struct Pivot {
    std::uint32_t vertex;
    std::uint32_t links;
    double inverse;
  };

  /// Adds up the links to each vertex, and orders them by weight.
  static void gather(std::vector<Link>& links);
  void join(std::span<const Link> links);
  void append(std::uint32_t vertex, Link link);

  std::uint32_t vertices_;
  std::ptrdiff_t room_;  // In links.
  Random random_{default_seed};
  std::uint64_t draws_ = 0;
  std::vector<std::vector<Link>> neighbours_;
  std::vector<bool> is_eliminated_;
  std::vector<double> sums_;

  std::vector<Pivot> pivots_;
  std::deque<Link> shares_;  // Of each pivot in turn: its neighbours' parts of its weight.
};

}  // namespace weir
