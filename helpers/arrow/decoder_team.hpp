#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "table.hpp"

namespace weir::columnar {

/// Decodes row groups on several threads, and gives their blocks in order.
///
/// A task is one block of one column. The threads share out the columns of one row group, since a
/// second group would have to wait in memory until its turn. They take on more groups only if
/// there are more threads than columns, and while the pool has room to spare.
class DecoderTeam {
 public:
  /// Gives the next piece of one column of one row group.
  using ColumnReader = std::function<std::shared_ptr<arrow::Array>()>;
  using OpenColumn = std::function<ColumnReader(std::size_t group, std::size_t column)>;

  /// `blocks` has the number of blocks of each group. No group is empty, and there are columns.
  DecoderTeam(std::vector<std::size_t> blocks, std::size_t columns, OpenColumn open,
              const Resources& resources);
  DecoderTeam(const DecoderTeam&) = delete;
  DecoderTeam& operator=(const DecoderTeam&) = delete;
  ~DecoderTeam();

  /// The columns of the next block, which must exist. A fault is thrown at the block that has it.
  arrow::ArrayVector next();

 private:
  struct Lane {
    ColumnReader read;
    std::deque<std::shared_ptr<arrow::Array>> pieces;
    std::exception_ptr failure;  // It follows the pieces.
    bool busy = false;
  };

  /// Its tasks are begun block by block, and within a block column by column.
  struct Group {
    std::size_t number;
    std::size_t tasks;
    std::vector<Lane> lanes;
    std::size_t begun = 0;
    std::size_t given = 0;
  };

  void work();
  [[nodiscard]] Group* find_task();
  void run_task(Group& group, std::unique_lock<std::mutex>& lock);
  [[nodiscard]] bool is_block_decoded() const;

  std::vector<std::size_t> blocks_;
  std::size_t columns_;
  OpenColumn open_;
  const LimitedPool& pool_;
  std::size_t groups_at_once_;
  std::size_t most_waiting_;  // Tasks that are begun and not given.

  std::mutex mutex_;
  std::condition_variable task_possible_;
  std::condition_variable block_decoded_;
  std::deque<Group> groups_;
  std::size_t next_group_ = 0;
  std::size_t waiting_ = 0;
  bool ending_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace weir::columnar
