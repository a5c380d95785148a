#pragma once

#include <vector>

#include <weir/engine/sketch.hpp>
#include <weir/engine/source.hpp>

namespace weir {

/// The operators and sinks of a graph. A fault in any of them cuts the parcel's batch short for
/// all, and becomes the parcel's failure.
class Delivery {
 public:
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
  static bool passes(Parcel& parcel, const Step& step);

  void prepare_sinks(Parcel& parcel) const;
  void admit_all(Parcel& parcel) const;
  [[nodiscard]] const Batch& batch_for(std::size_t branch, const Parcel& parcel) const;

  std::vector<Operator> operators_;
  std::vector<Branch> branches_;
};

}  // namespace weir
