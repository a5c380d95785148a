#include <fmt/format.h>

#include <weir/engine/number_type.hpp>
#include <weir/io/input_decoder.hpp>

namespace weir {
namespace {

std::string_view text_of(const Parcel& parcel) {
  return {parcel.bytes.data(), parcel.bytes.size()};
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

void InputObserver::fail(const std::exception_ptr& failure, const std::string& place) const {
  try {
    rethrow_at(failure, place);
  } catch (const Error& error) {
    if (!cut_off) throw;
    cut_off(error.what());
  }
}

InputDecoder::InputDecoder(std::shared_ptr<Format> format, InputRecord record, Setup setup)
    : format_{std::move(format)},
      setup_{std::move(setup)},
      settled_{record.records, record.entries},
      checks_end_{record.parts == 1 && !record.finished},
      record_{std::move(record)} {}

void InputDecoder::parse(Parcel& parcel) const {
  if (parcel.range.size > 0) {
    parcel.bytes.resize(parcel.range.size);
    try {
      setup_.file->fetch(parcel.range.offset, parcel.bytes);
    } catch (const Error&) {
      parcel.bytes.clear();
      throw;
    }
  }
  parse_bytes(parcel);
}

void InputDecoder::parse_bytes(Parcel& parcel) const {
  Batch& batch = parcel.batch;
  batch.schema = format_->schema;
  batch.input = setup_.input;
  std::string_view text = text_of(parcel);
  if (setup_.file && !parcel.last) text = text.substr(0, format_->cut(text));
  keep_good_records(batch, [&] { format_->parse(text, no_limit, batch, parcel.parsed); });
  batch.finite = all_finite(batch.table());
}

/// A range that ends inside a quoted cell is rare. The one after it has then been misread.
void InputDecoder::join_cut_record(Parcel& parcel) {
  const bool unreadable = parcel.failure && parcel.bytes.empty();
  if (!cut_record_.empty() && !unreadable) {
    parcel.bytes.insert(parcel.bytes.begin(), cut_record_.begin(), cut_record_.end());
    parcel.batch.clear();
    parcel.failure = nullptr;
    parcel.attempt([&] { parse_bytes(parcel); });
  }
  cut_record_ = parcel.failure ? "" : text_of(parcel).substr(parcel.parsed.bytes);
  if (cut_record_.size() > setup_.longest_record) {
    throw InputError{fmt::format("a record is longer than {}; is a closing quote missing?",
                                 format_bytes(std::exchange(cut_record_, {}).size()))};
  }
}

void InputDecoder::hold_last_line(Parcel& parcel) {
  const auto held = std::make_shared<Batch>(parcel.batch);
  for (std::string_view& name : held->names) name = held->keep_name(std::string{name});
  last_line_ = std::make_shared<LastLine>(LastLine{held, parcel.bytes.size()});
  parcel.batch.truncate(0);
  parcel.parsed = {};
}

void InputDecoder::settle(Parcel& parcel) {
  if (setup_.file) join_cut_record(parcel);
  Batch& batch = parcel.batch;
  if (!batch.schema) return;
  batch.first_record = settled_.records;
  keep_good_records(batch, [&] { format_->settle(batch, settled_); });
  settled_.add(batch);
  if (!parcel.last || parcel.failure) return;
  if (checks_end_) format_->finish(batch, settled_);
  batch.last = checks_end_;
  if (setup_.holds_last_line && batch.records() == 1 && !text_of(parcel).ends_with('\n'))
    hold_last_line(parcel);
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
  if (setup_.fingerprint) {
    setup_.fingerprint->add(text_of(parcel).substr(0, parcel.parsed.bytes));
    record_.digest = setup_.fingerprint->digest().value();
    if (record_.part == 0) record_.milestones = setup_.fingerprint->milestones();
  }
  if (parcel.last && last_line_ && !parcel.failure) {
    if (setup_.fingerprint)
      last_line_->digest = setup_.fingerprint->digest().value_after(text_of(parcel));
    record_.last_line = last_line_;
  }
  record_.skipped_lines += parcel.parsed.skipped_lines;
  record_.triangle = format_->triangle;
  record_.finished = parcel.last && !parcel.failure;
  setup_.observer.progressed(record_);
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
  // The bytes of a helper's stream are not those of the file.
  if (!format_->text && format_->schema->labels)
    place = fmt::format("record {}", record_.records + 1);
  if (record_.part > 0) place = fmt::format("the line at byte {}", record_.bytes);
  setup_.observer.fail(parcel.failure, fmt::format("{}: {}", format_->schema->input, place));
}

}  // namespace weir
