#pragma once

#include <any>
#include <functional>
#include <span>
#include <vector>

#include <weir/engine/batch.hpp>
#include <weir/engine/demand.hpp>
#include <weir/engine/snapshot.hpp>

namespace weir {

/// Changes a batch in place. It runs on many batches at once, so it must not change shared state.
using Operator = std::function<void(Batch&)>;

/// Lists the rows of a batch that are to be kept, in their order. It runs as an Operator does.
using Filter = std::function<void(const Batch&, Buffer<std::uint32_t>& kept)>;

/// The end of a graph. It is handed one batch at a time, in stream order.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Takes the whole batch, or throws: a RecordError after taking the records before the faulty
  /// one, anything else after taking none.
  virtual void update(const Batch& batch) = 0;

  /// A graph calls these three in place of update(), so that a sink can keep its ordered steps
  /// short, and so that no sink gets ahead of one that finds a fault.
  ///
  /// prepare() runs on many batches at once and beside the others. It does the work that needs no
  /// order, and leaves the result in `work`, which may still hold that of an earlier batch.
  /// admit() runs in order, and makes room for the records without taking any. If either throws,
  /// in this sink or another, both are called again with the records before the fault.
  virtual void prepare(const Batch& /*batch*/, std::any& /*work*/) const {}
  virtual void admit(const Batch& /*batch*/, std::any& /*work*/) {}
  virtual void apply(const Batch& batch, std::any& /*work*/) { update(batch); }

  /// Whether apply() can still refuse a record, as update() does. Such sinks go first, in turn.
  [[nodiscard]] virtual bool may_refuse() const { return true; }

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

/// A sketch that finds every fault in prepare() or admit().
class StagedSketch : public Sketch {
 public:
  void update(const Batch& batch) final;
  [[nodiscard]] bool may_refuse() const final { return false; }

  /// Also takes the snapshot's pending batches.
  void merge(const Snapshot& other) final;

 private:
  virtual void merge_sums(const Snapshot& other) = 0;

  std::any work_;
};

/// The work of type T that a sink keeps for a batch. It is made on first use.
template <typename T>
T& work_of(std::any& work) {
  if (work.type() != typeid(T)) work.emplace<T>();
  return std::any_cast<T&>(work);
}

}  // namespace weir
