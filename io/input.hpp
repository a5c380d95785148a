#pragma once

#include <optional>

#include <weir/io/reader.hpp>

namespace weir {

/// One named input of a pass, with its place in the ledger.
class Input {
 public:
  /// Lists it in the ledger, if there is one, without opening it. `path` must outlive it.
  Input(const std::string& path, std::size_t position, const ReadOptions& options, Outlet& outlet);

  /// Only a file, or a folder of them, can be opened twice.
  [[nodiscard]] bool file() const { return file_; }

  /// Reads the header, unless an earlier pass has finished this input. Different inputs may do
  /// that at the same time.
  void open(const Demand& demand, const std::shared_ptr<Allowance>& allowance);

  /// Null unless it is open.
  [[nodiscard]] Reader* reader() { return opened_ ? &*opened_->reader : nullptr; }

  /// Moves past what an earlier pass has taken, and to this pass's share. Returns whether the
  /// reader has anything to send.
  bool start();

  /// Whether start() wants a second turn after all other inputs. That is for a file that differs
  /// from the one that had its name, which may turn up among the others.
  [[nodiscard]] bool postponed() const { return postponed_; }

  void close() { opened_.reset(); }

 private:
  struct Opened {
    std::uint64_t size = 0;
    std::uint64_t modified = 0;
    std::vector<std::string> notices;
    std::optional<Reader> reader;
  };

  [[nodiscard]] std::string name() const { return *path_ == "-" ? "standard input" : *path_; }
  [[nodiscard]] std::string name_in_ledger() const;
  [[nodiscard]] std::optional<std::size_t> find_earlier(const FileHead& head);
  [[nodiscard]] std::optional<InputRecord> take_up_record();

  const std::string* path_;
  const ReadOptions* options_;
  Outlet* outlet_;
  std::optional<std::size_t> place_;  // Unset while it is only known that the ledger has its name.
  std::unique_ptr<Opened> opened_;
  bool file_;
  bool unchanged_ = false;
  bool postponed_ = false;
};

}  // namespace weir
