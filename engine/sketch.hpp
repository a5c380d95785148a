#pragma once

#include <any>
#include <functional>

#include <weir/engine/batch.hpp>
#include <weir/engine/demand.hpp>
#include <weir/engine/snapshot.hpp>

namespace weir {

/// Changes a batch in place. It runs on many batches at once, so it must not change shared state.
using Operator = std::function<void(Batch&)>;

/// The end of a graph. It is handed one batch at a time, in stream order.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Takes the whole batch, or throws: a RecordError after taking the records before the faulty
  /// one, anything else after taking none.
  virtual void update(const Batch& batch) = 0;

  /// A graph calls these two in place of update(), so that a sink can keep its ordered step short.
  /// prepare() runs on many batches at once and beside apply(). It does the work that needs no
  /// order, and leaves the result in `work`, which may still hold that of an earlier batch.
  virtual void prepare(const Batch& /*batch*/, std::any& /*work*/) const {}
  virtual void apply(const Batch& batch, std::any& /*work*/) { update(batch); }

  [[nodiscard]] virtual Demand demand() const { return {}; }

  /// The most bytes that its state can take, as far as the data so far shows.
  [[nodiscard]] virtual std::size_t memory() const { return 0; }
};

/// A sink that sums up all that it has seen in bounded memory. Solvers are free functions on a
/// const sketch.
class Sketch : public Sink {
 public:
  [[nodiscard]] virtual Snapshot snapshot() const = 0;

  /// Snapshots of bounded size that give the whole when they are merged in order.
  virtual void each_part(const std::function<void(const Snapshot&)>& take) const {
    take(snapshot());
  }

  /// Adds the data behind `other`. Merging into a fresh sketch restores a saved one.
  virtual void merge(const Snapshot& other) = 0;

  /// Multiplies the weight of all data so far by `factor`, which is between 0 and 1.
  virtual void fade(double factor) = 0;
};

}  // namespace weir
