#pragma once

#include <vector>

#include <weir/engine/sketch.hpp>
#include <weir/engine/source.hpp>

namespace weir {

/// The operators and sinks of a graph. A fault in any of them cuts the parcel's batch short for
/// all, and becomes the parcel's failure.
class Delivery {
 public:
  void set_filter(Filter filter) { filter_ = std::move(filter); }
  void add_operator(Operator step) { operators_.push_back(std::move(step)); }
  void add_sink(Sink& sink, std::vector<Operator> own_operators) {
    branches_.push_back({&sink, std::move(own_operators)});
  }

  /// What serves all sinks.
  [[nodiscard]] Demand demand() const;
  [[nodiscard]] std::size_t memory() const;

  /// Runs on many parcels at once.
  void prepare(Parcel& parcel) const;

  /// Runs in stream order.
  void apply(Parcel& parcel) const;

 private:
  struct Branch {
    Sink* sink;
    std::vector<Operator> operators;
  };

  /// Runs `step`, and returns whether it has found no fault.
  template <typename Step>
  bool passes(Parcel& parcel, const Step& step) const;

  /// The records that the operators and the sinks work on.
  [[nodiscard]] Batch& in_hand(Parcel& parcel) const {
    return filter_ ? parcel.filtered : parcel.batch;
  }

  /// Keeps that many of them, and the input up to the next.
  void cut_short(Parcel& parcel, std::size_t sound) const;
  void discard(Parcel& parcel) const;
  void run_filter(Parcel& parcel) const;

  void prepare_sinks(Parcel& parcel) const;
  void admit_all(Parcel& parcel) const;
  [[nodiscard]] const Batch& batch_for(std::size_t branch, Parcel& parcel) const;

  Filter filter_;
  std::vector<Operator> operators_;
  std::vector<Branch> branches_;
};

}  // namespace weir
