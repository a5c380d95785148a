#include <algorithm>

#include <fmt/format.h>

#include <weir/io/reader.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr std::size_t head_bytes = 16_KiB;

}  // namespace

Reader::Reader(std::string name, std::shared_ptr<Descriptor> descriptor, const ReadOptions& options,
               const Demand& demand, const std::shared_ptr<Allowance>& allowance)
    : descriptor_{std::move(descriptor)},
      window_{descriptor_, allowance, options.live && !descriptor_->regular()} {
  Opening opening{window_, options, demand, name, nullptr};
  try {
    compressed_ = look_through_compression(window_);
    if (descriptor_->regular() && !compressed_) opening.file = descriptor_;
    format_ = open_format(opening);
    header_bytes_ = window_.skipped.bytes;
  } catch (const Error&) {
    rethrow_at(std::current_exception(),
               opening.text ? fmt::format("{}: line {}", name, window_.skipped.lines + 1) : name);
  }
}

std::uint64_t Reader::head_digest() {
  if (!window_.live()) window_.fill(head_bytes);
  return digest_of(window_.text().substr(0, head_bytes));
}

void Reader::pass_over(const InputRecord& record) {
  const std::size_t chunk = window_.allowance()->plan.chunk;
  bool inside_line = false;
  while (window_.skipped.bytes < record.bytes && window_.require(1)) {
    window_.fill(chunk);
    const std::string_view taken = window_.text().substr(0, record.bytes - window_.skipped.bytes);
    inside_line = format_->text && !taken.ends_with('\n');
    window_.skip(taken.size());
  }
  if (window_.skipped.bytes != record.bytes || window_.digest.value() != record.digest) {
    throw InputError{
        "it has changed since the state was saved, so the pass cannot go on from there"};
  }
  if (inside_line && !trim(window_.peek_line().value_or("")).empty()) {
    throw InputError{
        "its last line was only half written when the state was saved, and is counted there as it "
        "was; read it anew, or resume from an earlier state"};
  }
}

bool Reader::divide(std::uint32_t part, std::uint32_t parts) {
  if (compressed_ || !descriptor_->regular() || !format_->divisible ||
      window_.converts_carriage_returns())
    return false;
  const std::uint64_t start = window_.skipped.bytes;
  // A share has the lines that begin in it.
  const auto line_start = [&](std::uint32_t share) {
    const std::uint64_t size = descriptor_->size();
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
  position_ = record.bytes = window_.skipped.bytes;
  record.lines = window_.skipped.lines;
  record.declared_entries = format_->declared_entries.value_or(0);
  delivery_ = std::move(delivery);
  decoder_ = std::make_shared<InputDecoder>(
      format_, delivery_.input, record,
      delivery_.digest ? std::optional{std::move(window_.digest)} : std::nullopt,
      delivery_.observer);
}

std::size_t Reader::stretch() const {
  return format_->stretch(std::min(window_.allowance()->plan.chunk,
                                   delivery_.buffer_bytes ? delivery_.buffer_bytes() : no_limit));
}

bool Reader::send_next(Outlet& outlet) {
  // What a stream has given cannot be had again, so it is sent even when the pass is stopping.
  if (abandoned() || (outlet.stopping() && descriptor_->regular())) return false;
  try {
    if (send_whole_records(outlet)) return true;
    if (!abandoned()) send_rest(outlet);
  } catch (const Error&) {
    send(outlet, 0, false, std::current_exception());
  }
  return false;
}

/// Returns false at the last stretch of the input.
bool Reader::send_whole_records(Outlet& outlet) {
  const std::size_t stretch = this->stretch();
  if (!window_.live() || format_->cut(window_.text()) == 0) window_.fill(stretch);
  // A last line without its line break belongs in the batch before it, as it would with one.
  if (format_->text && !delivery_.may_break_off && window_.over() && !window_.failure() &&
      in_share().size() <= stretch)
    return false;
  std::size_t size = format_->cut(in_share().substr(0, stretch));
  if (size == 0) size = format_->cut(in_share());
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
