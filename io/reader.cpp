#include <algorithm>

#include <fmt/format.h>

#include <weir/io/columnar/columnar_input.hpp>
#include <weir/io/reader.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr std::size_t first_peek_bytes = 1_KiB;
constexpr std::size_t read_ahead_bytes = 8_MiB;

}  // namespace

Reader::Reader(std::string name, std::shared_ptr<Descriptor> descriptor, const ReadOptions& options,
               const Demand& demand, const std::shared_ptr<Allowance>& allowance,
               const std::optional<TenxFolder>& folder, const InputPath* path)
    : descriptor_{std::move(descriptor)},
      window_{descriptor_, allowance, options.live && !descriptor_->regular()} {
  Opening opening{window_, options, demand, name, nullptr};
  if (folder) opening.folder = &*folder;
  opening.path = path;
  try {
    compressed_ = look_through_compression(window_);
    if (descriptor_->regular() && !compressed_) opening.file = descriptor_;
    opening.text = false;
    if (const auto form = columnar_form(window_, name)) {
      columnar_ = std::make_unique<ColumnarInput>(opening, *form, descriptor_);
      return;
    }
    allowance->idle_helper.reset();
    opening.text = true;
    format_ = open_format(opening);
    header_bytes_ = window_.skipped.bytes;
    window_.fingerprint.end_header();
    const bool wants_rows =
        demand.records == Records::rows || demand.records == Records::rows_or_entries;
    Schema& schema = *format_->schema;
    if (schema.labels || (wants_rows && schema.layout != Layout::table && schema.rows > 0))
      schema.identity = head().digest();
  } catch (const Error&) {
    rethrow_at(std::current_exception(),
               opening.text ? fmt::format("{}: line {}", name, window_.skipped.lines + 1) : name);
  }
}

Reader::~Reader() = default;

const std::shared_ptr<Schema>& Reader::schema() const {
  return columnar_ ? columnar_->schema() : format_->schema;
}

const std::vector<std::string>& Reader::field_names() const {
  return columnar_ ? columnar_->field_names() : format_->field_names;
}

bool Reader::is_known_by_samples() const { return columnar_ && columnar_->is_known_by_samples(); }

bool Reader::abandoned() const {
  return columnar_ ? columnar_->abandoned() : decoder_ && !decoder_->wanted();
}

FileHead Reader::head() {
  if (columnar_) return columnar_->head();
  if (!window_.live()) window_.fill(FileHead::most_bytes);
  return {window_.fingerprint, window_.skipped.bytes,
          window_.text().substr(0, FileHead::most_bytes)};
}

void Reader::mark_types_as_guessed() {
  if (columnar_) return;
  Schema& schema = *format_->schema;
  if (format_->text && schema.typing == Schema::Typing::certain)
    schema.typing = Schema::Typing::guessed;
}

bool Reader::is_plain_file() const {
  return descriptor_->regular() && window_.stream() == descriptor_ &&
         !window_.converts_carriage_returns();
}

bool Reader::skip_to(std::uint64_t end, Digest* also) {
  while (window_.skipped.bytes < end && window_.require(1)) {
    window_.fill(window_.allowance()->plan.chunk);
    std::string_view taken = window_.text().substr(0, end - window_.skipped.bytes);
    if (format_->text && taken.rfind('\n') != npos) {
      taken = taken.substr(0, taken.rfind('\n') + 1);
      format_->recall(taken);
    }
    if (also != nullptr) also->add(taken);
    inside_line_ = format_->text && !taken.ends_with('\n');
    window_.skip(taken.size());
  }
  return window_.skipped.bytes == end;
}

Reader::Match Reader::pass_over(const InputRecord& record) {
  if (columnar_) return columnar_->is_file_of(record) ? Match::holds_it : Match::differs;
  const Digest header = window_.fingerprint.digest().copy();
  for (const InputRecord::Share& share : record.shares) {
    Digest own = header.copy();
    if (skip_to(share.end, &own) && own.value() != share.digest) return Match::differs;
  }
  if (!skip_to(record.bytes, nullptr))
    return window_.skipped.bytes < record.bytes ? Match::ends_sooner : Match::differs;
  const bool same = !record.shares.empty() || passed().digest == record.digest;
  return same ? Match::holds_it : Match::differs;
}

InputRecord Reader::passed() const {
  return {
      .name = {}, .bytes = window_.skipped.bytes, .digest = window_.fingerprint.digest().value()};
}

bool Reader::has_more(std::size_t bytes) { return columnar_ ? bytes == 0 : window_.require(bytes); }

bool Reader::inside_record() {
  return inside_line_ && !trim(window_.peek_line().value_or("")).empty();
}

bool Reader::divide(const ReadOptions::Share& own) {
  if (columnar_) return columnar_->divide(own);
  if (!is_plain_file() || !format_->divisible) return false;
  const auto [part, parts] = std::pair{own.part, own.parts};
  const std::uint64_t start = window_.skipped.bytes;
  // A share has the lines that begin in it.
  const auto line_start = [&](std::uint32_t share) {
    const std::uint64_t size = std::max(own.file_size, start);
    const std::uint64_t offset = start + (size - start) / parts * share;
    if (offset == start) return share == parts ? size : start;
    if (share == parts) return size;
    descriptor_->seek(offset - 1);
    window_.replace(descriptor_);
    return offset - 1 + window_.peek_line().value_or("").size();
  };
  stop_byte_ = line_start(part + 1);
  window_.skipped.bytes = line_start(part);
  descriptor_->seek(window_.skipped.bytes);
  window_.replace(descriptor_);
  return true;
}

void Reader::begin(InputRecord record, Delivery delivery) {
  if (columnar_) {
    columnar_->begin(std::move(record), delivery.input, std::move(delivery.observer));
    return;
  }
  if (record.bytes == 0 && record.part == 0 && format_->text)
    record.skipped_lines =
        window_.skipped.lines - std::min(window_.skipped.lines, format_->header_lines);
  position_ = record.bytes = window_.skipped.bytes;
  record.lines = window_.skipped.lines;
  record.declared_entries = format_->declared_entries.value_or(0);
  format_->triangle = record.triangle;
  // The head of a file may have been mended since it was begun.
  if (record.identity == 0) record.identity = format_->schema->identity;
  format_->schema->identity = record.identity;
  if (format_->on_begin) format_->on_begin(record);
  delivery_ = std::move(delivery);
  const bool lines_stand_alone = is_plain_file() && format_->text && format_->divisible;
  delivery_.hold_last_line &= lines_stand_alone && !format_->declared_entries;
  by_ranges_ =
      (lines_stand_alone || (is_plain_file() && format_->record_bytes > 0)) && next_range() > 0;
  cuts_at_lines_ = by_ranges_ && format_->text;

  InputDecoder::Setup setup{.input = delivery_.input,
                            .observer = delivery_.observer,
                            .holds_last_line = delivery_.hold_last_line};
  if (delivery_.digest) setup.fingerprint = std::move(window_.fingerprint);
  if (by_ranges_) setup.file = descriptor_;
  setup.longest_record = window_.allowance()->plan.longest_record;
  decoder_ = std::make_shared<InputDecoder>(format_, std::move(record), std::move(setup));
}

std::size_t Reader::cut(std::string_view text) const {
  return cuts_at_lines_ ? text.rfind('\n') + 1 : format_->cut(text);
}

/// The size of the next batch, from a peek at its end. It is 0 near the end of the file, and for
/// very long lines.
std::size_t Reader::next_range() const {
  const std::size_t stretch = this->stretch();
  if (position_ + 2 * stretch > std::min(descriptor_->size(), stop_byte_)) return 0;
  if (!format_->text) return stretch - stretch % format_->record_bytes;
  std::string tail;
  for (std::size_t size = first_peek_bytes; size <= stretch / 4; size *= 8) {
    tail.resize(size);
    descriptor_->fetch(position_ + stretch - size, tail);
    if (const std::size_t line_end = tail.rfind('\n'); line_end != npos)
      return stretch - size + line_end + 1;
  }
  return 0;
}

/// Returns false, and hands back to the window, if there is no further range.
bool Reader::send_range(Outlet& outlet) {
  const std::size_t size = next_range();
  if (size == 0) {
    by_ranges_ = false;
    descriptor_->seek(position_);
    window_.replace(descriptor_);
    return false;
  }
  if (announced_ < position_ + read_ahead_bytes) {
    announced_ = std::max(announced_, position_);
    descriptor_->expect_read(std::exchange(announced_, announced_ + read_ahead_bytes),
                             read_ahead_bytes);
  }
  descriptor_->on_read(size);
  outlet.send(format_->weight(size), [&](Parcel& parcel) {
    parcel.decoder = decoder_;
    parcel.range = {position_, size};
  });
  position_ += size;
  return true;
}

std::size_t Reader::stretch() const {
  return format_->stretch(std::min(window_.allowance()->plan.chunk,
                                   delivery_.buffer_bytes ? delivery_.buffer_bytes() : no_limit));
}

bool Reader::send_next(Outlet& outlet) {
  // What a stream has given cannot be had again, so it is sent even when the pass is stopping.
  if (abandoned() || (outlet.stopping() && descriptor_->regular())) return false;
  if (columnar_) return columnar_->send_next(outlet);
  try {
    if ((by_ranges_ && send_range(outlet)) || send_whole_records(outlet)) return true;
    if (!abandoned()) send_rest(outlet);
  } catch (const Error&) {
    send(outlet, 0, false, std::current_exception());
  }
  return false;
}

/// Returns false at the last stretch of the input.
bool Reader::send_whole_records(Outlet& outlet) {
  const std::size_t stretch = this->stretch();
  if (!window_.live() || cut(window_.text()) == 0) window_.fill(stretch);
  // A last line without its line break belongs in the batch before it, as it would with one.
  const bool apart =
      delivery_.may_break_off || (delivery_.hold_last_line && !in_share().ends_with('\n'));
  if (format_->text && !apart && window_.over() && !window_.failure() &&
      in_share().size() <= stretch)
    return false;
  std::size_t size = cut(in_share().substr(0, stretch));
  if (size == 0) size = cut(in_share());
  if (size > 0) {
    send(outlet, size, false, nullptr);
    return true;
  }
  if (window_.over() || position_ + window_.text().size() >= stop_byte_) return false;
  if (window_.text().size() >= stretch) window_.widen();
  return true;
}

void Reader::send_rest(Outlet& outlet) {
  if (window_.failure()) std::rethrow_exception(window_.failure());
  const std::string_view rest = in_share();
  if (!format_->text && !rest.empty()) throw InputError{"it is truncated inside a record"};
  if (delivery_.may_break_off && !compressed_ && !rest.ends_with('\n') && !trim(rest).empty()) {
    throw InputError{"it broke off inside a record, which is not counted"};
  }
  send(outlet, rest.size(), true, nullptr);
}

void Reader::send(Outlet& outlet, std::size_t size, bool last, const std::exception_ptr& failure) {
  outlet.send(format_->weight(size), [&](Parcel& parcel) {
    parcel.decoder = decoder_;
    parcel.last = last;
    parcel.failure = failure;
    window_.hand_over(size, parcel.bytes);
  });
  position_ += size;
}

}  // namespace weir
