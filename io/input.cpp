#include <filesystem>

#include <fmt/format.h>

#include <weir/io/input.hpp>
#include <weir/io/socket.hpp>

namespace weir {
namespace {

template <typename Step>
auto about(const std::string& name, const Step& step) {
  try {
    return step();
  } catch (const Error&) {
    rethrow_at(std::current_exception(), name);
  }
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_regular_file(path, ignored);
}

/// The options that change what the same bytes mean.
std::string way_of_reading(const ReadOptions& options) {
  const auto shown = [](const auto& option) { return option ? static_cast<int>(*option) : -1; };
  return fmt::format("unweighted {}, names {}, header {}, separator {}, decimal {}, dates {}",
                     options.unweighted, shown(options.named_vertices), shown(options.header),
                     shown(options.separator), shown(options.decimal_point),
                     static_cast<int>(options.dates));
}

}  // namespace

Input::Input(std::string path, std::size_t position, const ReadOptions& options, Outlet& outlet)
    : path_{std::move(path)},
      name_{path_ == "-" ? "standard input" : path_},
      file_{is_file(path_)},
      place_{position},
      options_{&options},
      outlet_{&outlet} {
  if (options.ledger == nullptr) return;
  const InputRecord record{.name = file_ ? std::filesystem::canonical(path_).string() : path_,
                           .file = file_};
  const auto earlier = file_ ? options.ledger->claim(record, false) : std::nullopt;
  place_ = earlier ? *earlier : options.ledger->add(record);
}

void Input::open(const Demand& demand, const std::shared_ptr<Allowance>& allowance) {
  const auto descriptor = std::make_shared<Descriptor>(about(name_, [&] {
    return is_address(path_) ? connect_to(path_, *outlet_) : Descriptor::open(path_);
  }));
  size_ = descriptor->size();
  modified_ = descriptor->modified();
  Ledger* const ledger = options_->ledger;
  const InputRecord record = ledger != nullptr ? ledger->at(place_) : InputRecord{};
  if (record.finished && record.file_size == size_ && record.modified == modified_) return;

  descriptor->on_read = [outlet = outlet_, ledger](std::size_t bytes) {
    if (outlet->stopping()) throw Stopped{};
    if (ledger != nullptr) ledger->bytes_read += bytes;
  };
  ReadOptions options = *options_;
  notices_.clear();
  options.notice = [this](const std::string& notice) { notices_.push_back(notice); };
  reader_ = std::make_unique<Reader>(name_, descriptor, options, demand, allowance);
}

bool Input::start() {
  Ledger* const ledger = options_->ledger;
  if (!reader_) {
    ledger->bytes_read += size_;
    return false;
  }
  for (const std::string& notice : notices_) options_->notice(notice);
  Reader::Delivery delivery{.input = static_cast<std::uint32_t>(place_),
                            .may_break_off = is_address(path_)};
  InputRecord record;
  if (ledger != nullptr) {
    record = ledger->at(place_);
    record.file_size = size_;
    record.modified = modified_;
    about(name_, [&] { continue_earlier_pass(record); });
    delivery.digest = options_->digests;
    delivery.observer.progressed = [ledger, place = place_](const InputRecord& now) {
      ledger->set(place, now);
    };
  }
  if (options_->parts > 1 && reader_->divide(options_->part, options_->parts)) {
    record.part = options_->part;
    record.parts = options_->parts;
  } else if (options_->part > 0) {
    if (ledger != nullptr) ledger->set(place_, {});
    return false;
  }
  reader_->begin(record, std::move(delivery));
  return true;
}

void Input::continue_earlier_pass(InputRecord& record) {
  Ledger& ledger = *options_->ledger;
  if (record.bytes == 0) {
    record.head_digest = reader_->head_digest();
    record.reading = way_of_reading(*options_);
    const auto original = record.file ? ledger.claim(record, true) : std::nullopt;
    if (!original) return;
    ledger.set(std::exchange(place_, *original), {});
    InputRecord copy = ledger.at(place_);
    copy.name = record.name;
    copy.modified = record.modified;
    record = copy;
  }
  if (record.torn)
    throw InputError{"the state holds a part of it from which the pass cannot go on"};
  if (record.reading != way_of_reading(*options_))
    throw InputError{"it was begun with other options for reading it: " + record.reading};
  reader_->pass_over(record);
}

}  // namespace weir
