#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <variant>

#include <weir/engine/fields.hpp>
#include <weir/engine/scratch.hpp>
#include <weir/engine/sketch.hpp>
#include <weir/operators/eigen/eigenpairs.hpp>
#include <weir/operators/migration.hpp>
#include <weir/operators/pca/components.hpp>
#include <weir/operators/regression/fit.hpp>
#include <weir/operators/svd/triplets.hpp>

namespace weir {

using Result = std::variant<Eigenpairs, Components, Fit, Triplets>;

/// What a pass gives a new sketch.
struct Provisions {
  std::size_t memory = default_memory;
  ScratchOptions scratch{};
  std::size_t inputs = 0;  ///< How many files, producers or ranks will feed it, if that is known.
  bool scores = false;     ///< Its own rows are to be scored.
  bool preview = false;    ///< Some of them will do for that.
  bool fades = false;
  std::size_t sharers = 1;  ///< How many sketches share `memory`; see Analysis::shares_budget().
};

/// What a pass decides about a solve. The fields are those of PairOptions.
struct SolveContext {
  bool partial = false;
  std::size_t workspace = 0;
  bool whole_vectors = false;
  bool bounded_lists = false;
  std::function<bool(const SolveProgress&)> watch{};
  bool scores = false;
};

/// Turns new rows into fitted values or scores.
struct Scoring {
  Demand demand;
  Operator step;
  std::string note{};
};

class Analysis;

/// What the front ends need to know about a kind of sketch.
struct Kind {
  std::string_view name;
  std::string_view summary;
  std::string_view examples;
  std::unique_ptr<Analysis> (*make)();  ///< With default options.
  Records records;
  /// What an answer can give as whole arrays: "vectors", "left", "right" or "scores".
  std::vector<std::string_view> arrays{};
  bool has_features = false;           ///< They can be given names.
  std::string_view scoring_command{};  ///< Empty if it cannot score new rows.
  std::string_view scoring_summary{};
};

/// One question about the data: the options of a kind, and how to sketch and solve by them. Each
/// `sketch` below must come from begin().
class Analysis {
 public:
  virtual ~Analysis() = default;

  [[nodiscard]] virtual const Kind& kind() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Analysis> clone() const = 0;

  [[nodiscard]] virtual Fields sketch_fields() = 0;
  [[nodiscard]] virtual Fields solve_fields() = 0;

  /// Takes the options of the sketch from a saved one, except for those that are `given`.
  virtual void adopt(const Snapshot& saved, const std::vector<std::string>& given) = 0;

  [[nodiscard]] virtual std::unique_ptr<Sketch> begin(const Provisions& provisions) const = 0;
  [[nodiscard]] virtual Result solve(const Sketch& sketch, const SolveContext& context) const = 0;

  /// Throws before a pass what it could not give.
  virtual void require_readable(const Sketch& /*sketch*/) const {}

  /// Throws at once what a solve would throw after a long time.
  virtual void require_solvable(const Sketch& /*sketch*/, bool /*partial*/) const {}

  /// `on_undefined` is called for each row that has no score, from any thread.
  [[nodiscard]] virtual Scoring scoring(const Sketch& sketch,
                                        const std::function<void()>& on_undefined) const;

  virtual void subtract(Sketch& sketch, const Snapshot& other) const;

  /// Whether it keeps entries or rows, in scratch if need be.
  [[nodiscard]] virtual bool uses_scratch() const = 0;
  /// Whether several such sketches can share a budget, so that each solve has all the rest of it.
  /// Otherwise each gets an equal part.
  [[nodiscard]] virtual bool shares_budget() const { return false; }
  /// Whether a solve may take so long that the state should be saved first.
  [[nodiscard]] virtual bool solves_long(const Sketch& /*sketch*/) const { return false; }
  /// Whether a solve makes so large a copy that a live answer has no room for one more.
  [[nodiscard]] virtual bool solve_copies(const Sketch& /*sketch*/) const { return false; }

  /// Whether a saved state needs the budget that it was made with, or would need scratch in that.
  [[nodiscard]] virtual bool needs_own_budget(const Snapshot& saved) const {
    return saved.arrays.contains("sketch");
  }
  [[nodiscard]] virtual bool needs_scratch(const Snapshot& /*saved*/,
                                           std::size_t /*memory*/) const {
    return false;
  }

  /// Whether the sketch takes so much of the budget that a copy of it does not fit.
  [[nodiscard]] virtual bool has_one_copy() const { return false; }
  [[nodiscard]] virtual bool samples_in_columns() const { return false; }
};

/// The part of an Analysis that follows from its two structs of options.
template <typename SketchType, typename Options, typename SolveOptions>
class AnalysisOf : public Analysis {
 public:
  explicit AnalysisOf(Options sketching = {}, SolveOptions solving = {})
      : options{std::move(sketching)}, solve_options{std::move(solving)} {}

  [[nodiscard]] const Kind& kind() const final { return SketchType::description(); }
  [[nodiscard]] Fields sketch_fields() final { return fields(options); }
  [[nodiscard]] Fields solve_fields() override { return fields(solve_options); }

  void adopt(const Snapshot& saved, const std::vector<std::string>& given) final {
    Snapshot effective;
    save_options(load_options<Options>(migrate_options(saved)), effective);
    fields(options).load(effective, given);
  }

  Options options;
  SolveOptions solve_options;

 protected:
  static const SketchType& own(const Sketch& sketch) {
    return dynamic_cast<const SketchType&>(sketch);
  }
};

/// `options` with the decisions of the pass.
PairOptions in_context(PairOptions options, const SolveContext& context);

std::span<const Kind* const> kinds();

/// Throws an InputError if there is none.
const Kind& kind_named(std::string_view name);

}  // namespace weir
