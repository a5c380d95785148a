#include <weir/engine/columns.hpp>
#include <weir/operators/any_sketch.hpp>

namespace weir {

AnySketch begin_sketch(std::string_view kind, const AnyOptions& options) {
  if (kind == EigenSketch::kind) return EigenSketch{options.eigen};
  if (kind == PcaSketch::kind) return PcaSketch{options.pca};
  if (kind == RegressionSketch::kind) return RegressionSketch{options.regression};
  throw InputError{"there is no sketch of the kind " + quote(kind)};
}

AnyOptions options_of(const Snapshot& snapshot) {
  AnyOptions options;
  const auto take = [&](auto& own, auto saved) {
    options.eigen.memory = options.pca.memory = options.regression.memory = saved.memory;
    options.eigen.seed = options.pca.seed = options.regression.seed = saved.seed;
    own = std::move(saved);
  };
  if (snapshot.kind == EigenSketch::kind) take(options.eigen, EigenSketch::options_of(snapshot));
  if (snapshot.kind == PcaSketch::kind) take(options.pca, PcaSketch::options_of(snapshot));
  if (snapshot.kind == RegressionSketch::kind)
    take(options.regression, RegressionSketch::options_of(snapshot));
  return options;
}

AnySketch restore_sketch(const Snapshot& snapshot, const ScratchOptions& scratch) {
  AnyOptions options = options_of(snapshot);
  options.eigen.scratch = scratch;
  AnySketch sketch = begin_sketch(snapshot.kind, options);
  sketch_of(sketch).merge(snapshot);
  return sketch;
}

}  // namespace weir
