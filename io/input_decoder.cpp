#include <fmt/format.h>

#include <weir/engine/number_type.hpp>
#include <weir/io/input_decoder.hpp>

namespace weir {
namespace {

std::string_view text_of(const Parcel& parcel) {
  return {parcel.bytes.data(), parcel.bytes.size()};
}

template <typename Step>
void keep_good_records(Batch& batch, const Step& step) {
  try {
    step();
  } catch (const RecordError& error) {
    batch.truncate(error.record());
    throw;
  } catch (...) {
    batch.truncate(0);
    throw;
  }
}

}  // namespace

void rethrow_at(const std::exception_ptr& failure, const std::string& place) {
  const auto placed = [&](const Error& error) {
    return fmt::format("{}: {}", place, error.what());
  };
  try {
    std::rethrow_exception(failure);
  } catch (const InputError& error) {
    throw InputError{placed(error)};
  } catch (const IoError& error) {
    throw IoError{placed(error), error.missing_file()};
  } catch (const BudgetError& error) {
    throw BudgetError{placed(error)};
  }
}

InputDecoder::InputDecoder(std::shared_ptr<Format> format, std::uint32_t input, InputRecord record,
                           std::optional<Digest> digest, InputObserver observer)
    : format_{std::move(format)},
      input_{input},
      settled_{record.records, record.entries},
      checks_end_{record.parts == 1 && !record.finished},
      record_{std::move(record)},
      digest_{std::move(digest)},
      observer_{std::move(observer)} {}

void InputDecoder::parse(Parcel& parcel) const {
  Batch& batch = parcel.batch;
  batch.schema = format_->schema;
  batch.input = input_;
  keep_good_records(batch,
                    [&] { format_->parse(text_of(parcel), no_limit, batch, parcel.parsed); });
  batch.finite = all_finite(batch.table());
}

void InputDecoder::settle(Parcel& parcel) {
  Batch& batch = parcel.batch;
  batch.first_record = settled_.records;
  keep_good_records(batch, [&] { format_->settle(batch, settled_); });
  settled_.add(batch);
  if (parcel.last && !parcel.failure && checks_end_) format_->finish(batch, settled_);
}

void InputDecoder::commit(Parcel& parcel) {
  Batch& batch = parcel.batch;
  const Tally taken{batch.records(), batch.entries.size()};
  if (parcel.failure) {
    // Parsing once more, up to the faulty record, finds its line without a cost to good input.
    batch.clear();
    batch.schema = format_->schema;
    try {
      format_->parse(text_of(parcel), taken.records, batch, parcel.parsed);
    } catch (const InputError&) {
      parcel.parsed = {};
    }
    record_.torn = batch.records() != taken.records;
  }
  record_.bytes += parcel.parsed.bytes;
  record_.records += taken.records;
  record_.entries += taken.entries;
  const std::uint64_t lines_before =
      std::exchange(record_.lines, record_.lines + parcel.parsed.lines);
  if (digest_) {
    digest_->add(text_of(parcel).substr(0, parcel.parsed.bytes));
    record_.digest = digest_->value();
  }
  record_.finished = parcel.last && !parcel.failure;
  observer_.progressed(record_);
  if (parcel.failure) fail(parcel, lines_before);
}

void InputDecoder::fail(const Parcel& parcel, std::uint64_t lines_before) {
  wanted_ = false;
  std::uint64_t line = record_.lines + 1;
  try {
    std::rethrow_exception(parcel.failure);
  } catch (const LineError& error) {
    line = lines_before + error.lines_before() + 1;
  } catch (const Error&) {  // The usual line is right.
  }
  std::string place = format_->text
                          ? fmt::format("line {}", line)
                          : fmt::format("record {} (byte {})", record_.records + 1, record_.bytes);
  if (record_.part > 0) place = fmt::format("the line at byte {}", record_.bytes);
  try {
    rethrow_at(parcel.failure, fmt::format("{}: {}", format_->schema->input, place));
  } catch (const Error& error) {
    if (!observer_.cut_off) throw;
    observer_.cut_off(error.what());
  }
}

}  // namespace weir
