#include <weir/engine/delivery.hpp>
#include <weir/engine/parallel.hpp>

namespace weir {

Demand Delivery::demand() const {
  Demand all = branches_.empty() ? Demand{} : branches_.front().sink->demand();
  for (std::size_t at = 1; at < branches_.size(); ++at) all.include(branches_[at].sink->demand());
  return all;
}

std::size_t Delivery::memory() const {
  std::size_t bytes = 0;
  for (const Branch& branch : branches_) bytes += branch.sink->memory();
  return bytes;
}

void Delivery::cut_short(Parcel& parcel, std::size_t sound) const {
  in_hand(parcel).truncate(sound);
  if (!filter_ || sound >= parcel.kept.size()) return;
  parcel.batch.truncate(parcel.kept[sound]);
  parcel.filtered.left_out = parcel.kept[sound] - sound;
}

void Delivery::discard(Parcel& parcel) const {
  in_hand(parcel).clear();
  parcel.batch.clear();
}

// Each failure leaves fewer records, or no batch at all, so trying again comes to an end.
template <typename Step>
bool Delivery::passes(Parcel& parcel, const Step& step) const {
  std::size_t sound = 0;
  try {
    step();
    return true;
  } catch (const RecordError& error) {
    sound = error.record();
    parcel.failure = std::current_exception();
  } catch (...) {
    parcel.failure = std::current_exception();
  }
  if (sound < in_hand(parcel).records()) {
    cut_short(parcel, sound);
  } else {
    discard(parcel);
  }
  return false;
}

const Batch& Delivery::batch_for(std::size_t branch, Parcel& parcel) const {
  return branches_[branch].operators.empty() ? in_hand(parcel) : parcel.prepared[branch].batch;
}

void Delivery::run_filter(Parcel& parcel) const {
  try {
    filter_(parcel.batch, parcel.kept);
    parcel.filtered.select(parcel.batch, parcel.kept);
  } catch (const RecordError& error) {
    parcel.batch.truncate(error.record());
    parcel.failure = std::current_exception();
    run_filter(parcel);
  } catch (...) {
    discard(parcel);
    throw;
  }
}

void Delivery::prepare(Parcel& parcel) const {
  if (filter_ && parcel.batch.schema) run_filter(parcel);
  for (const Operator& step : operators_) {
    if (!parcel.batch.schema) return;
    try {
      step(in_hand(parcel));
    } catch (const RecordError& error) {
      cut_short(parcel, error.record());
      parcel.failure = std::current_exception();
    } catch (...) {
      discard(parcel);
      throw;
    }
  }
  prepare_sinks(parcel);
}

void Delivery::prepare_sinks(Parcel& parcel) const {
  parcel.prepared.resize(branches_.size());
  const auto prepare_each = [&] {
    for (std::size_t at = 0; at < branches_.size(); ++at) {
      Parcel::Prepared& prepared = parcel.prepared[at];
      if (!branches_[at].operators.empty()) prepared.batch = in_hand(parcel);
      for (const Operator& step : branches_[at].operators) step(prepared.batch);
      branches_[at].sink->prepare(batch_for(at, parcel), prepared.work);
    }
  };
  while (parcel.batch.schema && !passes(parcel, prepare_each)) {
  }
}

void Delivery::admit_all(Parcel& parcel) const {
  const auto admit_each = [&] {
    for (std::size_t at = 0; at < branches_.size(); ++at)
      branches_[at].sink->admit(batch_for(at, parcel), parcel.prepared[at].work);
  };
  while (parcel.batch.schema && !passes(parcel, admit_each)) prepare_sinks(parcel);
}

void Delivery::apply(Parcel& parcel) const {
  admit_all(parcel);
  const auto apply_one = [&](std::size_t at) {
    branches_[at].sink->apply(batch_for(at, parcel), parcel.prepared[at].work);
  };
  for (std::size_t at = 0; at < branches_.size() && parcel.batch.schema; ++at) {
    if (!branches_[at].sink->may_refuse() || passes(parcel, [&] { apply_one(at); })) continue;
    prepare_sinks(parcel);
    admit_all(parcel);
  }
  if (!parcel.batch.schema) return;
  passes(parcel, [&] {
    parallel_for(branches_.size(), [&](std::size_t at) {
      if (!branches_[at].sink->may_refuse()) apply_one(at);
    });
  });
}

}  // namespace weir
