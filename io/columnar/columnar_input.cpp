#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <weir/engine/slices.hpp>
#include <weir/io/columnar/columnar_input.hpp>
#include <weir/io/columnar/columnar_table.hpp>
#include <weir/io/columnar/file_print.hpp>

namespace weir {
namespace {

using columnar::Request;

/// The path by which the helper can open it, or none if it has to be handed the bytes.
std::string path_for_helper(const Opening& opening, ColumnarForm form) {
  std::error_code no_path;
  std::string path;
  if (opening.file) {
    const bool is_piped_in = opening.path != nullptr && opening.path->path == "-";
    path = std::filesystem::canonical(is_piped_in ? "/dev/stdin" : opening.name, no_path);
  }
  if (!path.empty() || form == ColumnarForm::arrow_stream) return path;
  throw InputError{fmt::format(
      "it is {} file, which cannot be read from a stream or inside a compressed file; unpack or "
      "save it and give its name, or send Arrow's stream format",
      form == ColumnarForm::parquet ? "a Parquet" : "an Arrow")};
}

void require_options_apply(ReadOptions options, FileFormat read_as) {
  const auto shapes = {FileFormat::csv, FileFormat::edges, FileFormat::square};
  if (options.format && std::ranges::count(shapes, *options.format) == 0) {
    throw InputError{
        fmt::format("it is Parquet or Arrow, and not of `format={}`", name_of(*options.format))};
  }
  fields(options, Records::natural, read_as).check(options.given);
  for (const char* const name : {"header", "separator", "vertices"}) {
    if (std::ranges::count(options.given, name) > 0)
      throw OptionError{fmt::format("`{}` has no effect on Parquet and Arrow", name)};
  }
  if (options.transpose) throw InputError{only_some_transpose};
}

/// The keys stand before the first row, so that equal rows of different partitions differ.
std::string first_rows_as_text(const ArrowOpening& opening, std::span<const std::size_t> places,
                               std::span<const PartitionKey> keys) {
  const SpelledRows spelled{opening, places};
  std::string text = spelled_keys(keys);
  for (const auto& row : std::span{spelled.rows}.subspan(1)) {
    if (text.size() < FileHead::most_bytes) text += fmt::format("{}\n", fmt::join(row, ","));
  }
  return text.substr(0, FileHead::most_bytes);
}

}  // namespace

ColumnarInput::ColumnarInput(const Opening& opening, ColumnarForm form,
                             std::shared_ptr<Descriptor> descriptor)
    : window_{opening.window},
      descriptor_{std::move(descriptor)},
      keys_{opening.path != nullptr ? opening.path->keys : std::vector<PartitionKey>{}},
      request_{.form = form, .path = path_for_helper(opening, form)},
      link_{window_, request_.path.empty() ? nullptr : descriptor_} {
  open_records(opening, link_.open(request_));
  require_options_apply(opening.options, records_->read_as);
  if (descriptor_->regular() && opening.options.digests) print_ = file_print(*descriptor_, keys_);
}

void ColumnarInput::open_records(const Opening& opening, const columnar::TableHead& head) {
  const ColumnarTable table{head, opening, descriptor_->size()};
  places_ = table.choose(columns_to_sample(table.heading()), request_);
  request_.verb = Request::Verb::sample;
  link_.ask(request_);
  std::shared_ptr<const ColumnBlock> first = next_block();
  if (!first) first = std::make_shared<ColumnBlock>(HeldBytes{}, places_);

  const ArrowOpening shown{table.heading(), first->batch()};
  records_ = arrow_records(shown);
  places_ = table.choose(records_->needed, request_);
  head_text_ = first_rows_as_text(shown, places_.sent, keys_);
}

FileHead ColumnarInput::head() const { return {no_header_, 0, head_text_, print_}; }

bool ColumnarInput::is_file_of(const InputRecord& record) const {
  return print_ == record.head_digest;
}

bool ColumnarInput::is_known_by_samples() const {
  return descriptor_->size() > largest_whole_print;
}

bool ColumnarInput::divide(const ReadOptions::Share& share) {
  if (request_.form == ColumnarForm::arrow_stream || records_->read_as == FileFormat::square)
    return false;
  if (share.file_size != descriptor_->size())
    throw InputError{schema()->input + ": it has changed while the ranks were opening it"};
  request_.part = share.part;
  request_.parts = share.parts;
  return true;
}

void ColumnarInput::begin(InputRecord record, std::uint32_t input, InputObserver observer) {
  Fingerprint first_rows;
  first_rows.end_header();
  first_rows.add(head_text_);
  record.milestones = first_rows.milestones();
  record.digest = print_.value_or(0);
  row_ = taken_ = request_.first_row = record.lines;
  request_.verb = Request::Verb::read;
  link_.ask(request_);

  account_ = std::make_shared<RowAccount>();
  account_->records = records_;
  account_->input = input;
  account_->observer = std::move(observer);
  account_->checks_end = record.parts == 1 && !record.finished;
  account_->record = std::move(record);
}

std::shared_ptr<const ColumnBlock> ColumnarInput::next_block() {
  HeldBytes held = link_.next_block();
  if (held.bytes.empty()) return nullptr;
  try {
    return std::make_shared<ColumnBlock>(std::move(held), places_);
  } catch (const std::out_of_range&) {
    link_.wrote_nonsense();
  }
}

/// Takes the next block if this one is used up.
bool ColumnarInput::has_rows() {
  if (block_ && row_ < block_->first_row + block_->rows()) return true;
  block_.reset();
  block_ = next_block();
  if (!block_) return false;
  row_ = std::max(row_, block_->first_row);  // A share begins further on.
  if (row_ >= block_->first_row + block_->rows()) link_.wrote_nonsense();
  return true;
}

bool ColumnarInput::send_next(Outlet& outlet) {
  try {
    if (!has_rows()) {
      link_.finish();
      send(outlet, 0, true, nullptr);
      return false;
    }
  } catch (const Error&) {
    send(outlet, 0, false, std::current_exception());
    return false;
  }
  // Slices of one size leave no small one at the end of each block.
  const std::size_t left = block_->first_row + block_->rows() - row_;
  // A row is in the block and in the batch, and both should stay in the cache.
  const std::size_t most = records_per_slice(outlet, 2 * bytes_per_row());
  const std::size_t slices = (left + most - 1) / most;
  send(outlet, (left + slices - 1) / slices, false, nullptr);
  return true;
}

/// A parcel keeps its part of the block alive, and copies its text.
std::size_t ColumnarInput::bytes_per_row() const {
  return std::max(records_->record_bytes, block_ ? block_->bytes() / block_->rows() : 0);
}

void ColumnarInput::send(Outlet& outlet, std::size_t count, bool last,
                         const std::exception_ptr& failure) {
  const RowSlice slice{
      .block = block_,
      .first = block_ ? row_ - block_->first_row : 0,
      .count = count,
      .taken_before = taken_,
      .row_in_file = row_,
      .bytes = descriptor_->regular() ? descriptor_->size() : window_.skipped.bytes};
  outlet.send(slice_weight(count * bytes_per_row()), [&](Parcel& parcel) {
    parcel.decoder = slice_decoder(account_, slice);
    parcel.last = last;
    parcel.failure = failure;
  });
  row_ += count;
  taken_ += count;
}

}  // namespace weir
