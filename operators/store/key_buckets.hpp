#pragma once

#include <functional>
#include <vector>

#include <weir/engine/random.hpp>
#include <weir/engine/workspace.hpp>
#include <weir/operators/rows/group_keys.hpp>
#include <weir/operators/store/table_block.hpp>

namespace weir {

/// Rows of numbers, dealt out by one of their columns so that all rows of a key share a bucket.
/// That lets groups be worked on a few at a time, however many there are.
class KeyBuckets {
 public:
  struct Shape {
    Index width;
    Index key = 0;  ///< The column to deal by.
    std::size_t buckets = 1;
    std::size_t lanes = 1;
    Index piece_rows = 1;  ///< Each lane holds that many back for each bucket.

    [[nodiscard]] std::size_t lane_bytes() const;
  };

  /// One block of a bucket.
  struct Piece {
    std::uint32_t run;
    std::uint32_t offset;
    std::uint32_t bytes;
    std::uint16_t rows;
    std::uint16_t lane;
  };

  /// Up to `bytes` of the rows stay in memory.
  KeyBuckets(const Shape& shape, const Workspace& workspace, std::size_t bytes);

  /// Each column of `rows` is a row. Each lane may be used by one thread at a time.
  void add(std::size_t lane, const MatrixIn& rows);

  /// Comes after a lane's last add(), and frees its buffers.
  void finish(std::size_t lane);

  [[nodiscard]] std::size_t size() const { return shape_.buckets; }
  [[nodiscard]] std::vector<Piece> pieces_of(std::size_t bucket) const;

  /// The view lasts until the buffer is used again.
  [[nodiscard]] TableBlock read(const Piece& piece, Buffer<std::byte>& buffer) const;

  /// Goes through a bucket in rounds of about `most_rows` rows or fewer, each of which has all rows
  /// of its keys.
  void in_rounds(std::size_t bucket, std::size_t most_rows,
                 const std::function<void(Eigen::Ref<Matrix>)>& take,
                 const std::function<void()>& end_round) const;

 private:
  struct Lane {
    Shelf shelf;
    Matrix waiting{};  // A stretch of columns for each bucket.
    std::vector<Index> filled{};
    Buffer<std::byte> run{};  // Blocks that are put away together.
    std::vector<Chunk> runs{};
    std::vector<std::vector<Piece>> pieces{};
  };

  void put_away(std::size_t lane, std::size_t bucket);

  Shape shape_;
  std::vector<Lane> lanes_;
};

}  // namespace weir
