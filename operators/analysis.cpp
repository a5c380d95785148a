#include <array>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/operators/analysis.hpp>
#include <weir/operators/any_sketch.hpp>

namespace weir {
namespace {

template <typename... Sketches>
auto describe_each(const std::variant<Sketches...>* /*tag*/) {
  return std::array{&Sketches::description()...};
}

template <typename... Sketches>
std::optional<AnySketch> as_alternative(Sketch& sketch, const std::variant<Sketches...>* /*tag*/) {
  std::optional<AnySketch> any;
  const auto take = [&](auto* own) {
    if (own != nullptr) any = std::move(*own);
  };
  (take(dynamic_cast<Sketches*>(&sketch)), ...);
  return any;
}

constexpr const AnySketch* every_kind = nullptr;

}  // namespace

Scoring Analysis::scoring(const Sketch& /*sketch*/,
                          const std::function<void()>& /*on_undefined*/) const {
  throw InputError{fmt::format("a state of {} cannot score new rows", kind().name)};
}

void Analysis::subtract(Sketch& /*sketch*/, const Snapshot& /*other*/) const {
  throw InputError{"only fully linear states of eigs can be subtracted"};
}

PairOptions in_context(PairOptions options, const SolveContext& context) {
  options.partial = context.partial;
  options.workspace = context.workspace;
  options.whole_vectors |= context.whole_vectors;
  options.bounded_lists |= context.bounded_lists;
  options.scores |= context.scores;
  if (context.watch) options.watch = context.watch;
  return options;
}

std::span<const Kind* const> kinds() {
  static const auto all = describe_each(every_kind);
  return all;
}

const Kind& kind_named(std::string_view name) {
  for (const Kind* const kind : kinds()) {
    if (kind->name == name) return *kind;
  }
  throw InputError{"there is no sketch of the kind " + quote(name)};
}

std::size_t budget_of(const Snapshot& snapshot) {
  return snapshot.parameters.contains("memory") ? snapshot.parameter("memory")
                                                : snapshot.fact("memory");
}

AnySketch restore_sketch(const Snapshot& snapshot, const ScratchOptions& scratch) {
  const std::unique_ptr<Analysis> analysis = kind_named(snapshot.kind).make();
  analysis->adopt(snapshot, {});
  const std::unique_ptr<Sketch> sketch = analysis->begin({budget_of(snapshot), scratch});
  sketch->merge(snapshot);
  return as_alternative(*sketch, every_kind).value();
}

}  // namespace weir
