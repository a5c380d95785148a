#include <filesystem>

#include <weir/io/input.hpp>
#include <weir/io/open.hpp>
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
  const auto status = std::filesystem::status(path, ignored);
  return path != "-" && (is_regular_file(status) || is_directory(status));
}

}  // namespace

Input::Input(const InputPath& path, std::size_t position, const ReadOptions& options,
             Outlet& outlet)
    : listed_{&path},
      path_{&path.path},
      options_{&options},
      outlet_{&outlet},
      place_{position},
      file_{is_file(path.path)} {
  if (options.ledger == nullptr) return;
  counts_apart_ = !options.ledger->resumes();
  const InputRecord record{.name = name_in_ledger(), .file = file_, .counts_apart = counts_apart_};
  place_.reset();
  if (!file_ || !options.ledger->had(record.name)) place_ = options.ledger->add(record);
}

std::string Input::name_in_ledger() const {
  return file_ ? std::filesystem::weakly_canonical(*path_).string() : *path_;
}

void Input::open(const Demand& demand, const std::shared_ptr<Allowance>& allowance) {
  if (unchanged_) return;
  const auto folder = about(name(), [&] { return find_tenx_folder(*path_); });
  const std::string shown = folder ? folder->matrix : name();
  const auto descriptor = std::make_shared<Descriptor>(about(shown, [&] {
    if (folder) return Descriptor::open(folder->matrix);
    return is_address(*path_) ? connect_to(*path_, *outlet_) : Descriptor::open(*path_);
  }));
  Ledger* const ledger = options_->ledger;
  if (!place_) {
    place_ = ledger->claim(name_in_ledger(), [&](const InputRecord& earlier) {
      return earlier.finished && earlier.parts == 1 && earlier.file_size == descriptor->size() &&
             earlier.modified == descriptor->modified();
    });
    unchanged_ = place_.has_value();
  }
  if (unchanged_) {
    require_same_layer(ledger->at(*place_));
    ledger->bytes_read += descriptor->size();
    return;
  }

  descriptor->on_read = [outlet = outlet_, ledger](std::size_t bytes) {
    if (outlet->stopping()) throw Stopped{};
    if (ledger != nullptr) ledger->bytes_read += bytes;
  };
  auto opened = std::make_unique<Opened>();
  opened->size = descriptor->size();
  opened->modified = descriptor->modified();
  ReadOptions options = *options_;
  // The files of a folder would all repeat what was said of the first.
  const bool is_quiet = listed_->in_folder && !demand.field_names.empty();
  options.notice = [&](const std::string& notice) {
    if (!is_quiet) opened->notices.push_back(notice);
  };
  opened->demand = &demand;
  opened->allowance = allowance;
  try {
    opened->reader.emplace(shown, descriptor, options, demand, allowance, folder, listed_);
  } catch (const InputError&) {
    // A log is empty just after it was rotated.
    const bool resumes = file_ && ledger != nullptr && ledger->resumes();
    if (!resumes || (descriptor->size() > 0 && !is_blank_file(*path_))) throw;
  }
  opened_ = std::move(opened);
}

bool Input::start() {
  late_ = std::exchange(postponed_, false);
  if (!opened_) return false;
  Ledger* const ledger = options_->ledger;
  std::optional<InputRecord> record = InputRecord{};
  if (ledger != nullptr) record = about(name(), [&] { return take_up_record(); });
  if (!record) return false;
  for (const std::string& notice : opened_->notices) options_->notice(notice);

  const std::size_t place = place_.value();
  Reader::Delivery delivery{.input = static_cast<std::uint32_t>(place),
                            .may_break_off = is_address(*path_)};
  if (ledger != nullptr) {
    delivery.digest = options_->digests;
    delivery.hold_last_line = options_->hold_last_lines && file_;
    delivery.observer.progressed = [ledger, place](const InputRecord& now) {
      ledger->set(place, now);
    };
  }
  const ReadOptions::Share& share = options_->share;
  if (share.parts > 1 && reader()->divide(share)) {
    record->part = share.part;
    record->parts = share.parts;
    record->file_size = share.file_size;
    delivery.hold_last_line = false;
  } else if (share.part > 0) {
    if (ledger != nullptr) strike_off();
    return false;
  }
  reader()->begin(*std::move(record), std::move(delivery));
  return true;
}

void Input::strike_off() {
  if (place_) options_->ledger->set(*place_, {});
}

}  // namespace weir
