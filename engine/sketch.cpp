#include <weir/engine/sketch.hpp>

namespace weir {

void StagedSketch::update(const Batch& batch) {
  try {
    prepare(batch, work_);
    admit(batch, work_);
  } catch (const RecordError& error) {
    Batch sound = batch;
    sound.truncate(error.record());
    update(sound);
    throw;
  }
  apply(batch, work_);
}

void StagedSketch::merge(const Snapshot& other) {
  merge_sums(other);
  for (const auto& batch : other.pending) {
    if (batch->records() > 0) update(*batch);
  }
}

}  // namespace weir
