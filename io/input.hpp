#pragma once

#include <optional>

#include <weir/io/reader.hpp>

namespace weir {

/// One named input of a pass, with its place in the ledger.
class Input {
 public:
  /// Lists it in the ledger, if there is one, without opening it. `path` must outlive it.
  Input(const InputPath& path, std::size_t position, const ReadOptions& options, Outlet& outlet);

  /// Only a file, or a folder of them, can be opened twice.
  [[nodiscard]] bool file() const { return file_; }

  /// Reads the header, unless a resumed pass has nothing to take from this input. Different inputs
  /// may do that at the same time. `demand` must last until close().
  void open(const Demand& demand, const std::shared_ptr<Allowance>& allowance);

  /// Null unless it is open.
  [[nodiscard]] Reader* reader() {
    return opened_ && opened_->reader ? &*opened_->reader : nullptr;
  }

  /// Moves past what an earlier pass has taken, and to this pass's share. Returns whether the
  /// reader has anything to send.
  bool start();

  /// Whether start() wants another turn after all other inputs. That is for a file that may be a
  /// copy of one of them, or that differs from the one that had its name, which may be among them.
  [[nodiscard]] bool postponed() const { return postponed_; }

  void close() { opened_.reset(); }

 private:
  struct Opened {
    std::uint64_t size = 0;
    std::uint64_t modified = 0;
    const Demand* demand = nullptr;
    std::shared_ptr<Allowance> allowance;
    std::vector<std::string> notices;
    std::optional<Reader> reader;
  };

  [[nodiscard]] std::string name() const { return *path_ == "-" ? "standard input" : *path_; }
  [[nodiscard]] std::string name_in_ledger() const;
  void strike_off();
  void require_same_layer(const InputRecord& record) const;

  // input_history.cpp has these, which find out what the ledger has of this input.
  enum class Turn : std::uint8_t { add, go_on, skip, postpone };
  [[nodiscard]] std::optional<InputRecord> take_up_record();
  [[nodiscard]] Turn find_record(const FileHead& head);
  [[nodiscard]] std::optional<Ledger::Found> find_overlap(const FileHead& head) const;
  [[nodiscard]] Turn go_on_from_own(std::size_t place);
  [[nodiscard]] Turn compare_with(const Ledger::Found& found, const FileHead& head);
  [[nodiscard]] Turn compare_shorter(const Ledger::Found& found);
  [[nodiscard]] Turn rule_out(const Ledger::Found& found);
  [[nodiscard]] Turn go_on_from(std::size_t place);
  [[nodiscard]] bool file_holds(const std::string& path, const InputRecord& record) const;

  const InputPath* listed_;
  const std::string* path_;
  const ReadOptions* options_;
  Outlet* outlet_;
  std::optional<std::size_t> place_;  // Unset while it is only known that the ledger has its name.
  std::unique_ptr<Opened> opened_;
  std::vector<Ledger::Found> ruled_out_;  // Records that start like it, and then differ.
  bool file_;
  bool counts_apart_ = false;
  bool late_ = false;  // All other inputs have had their first turn.
  bool unchanged_ = false;
  bool postponed_ = false;
};

}  // namespace weir
