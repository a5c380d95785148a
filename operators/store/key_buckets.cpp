#include <algorithm>

#include <weir/engine/memory.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/store/key_buckets.hpp>

namespace weir {
namespace {

constexpr std::size_t bucket_run_bytes = 256_KiB;

// A table of keys goes by the lowest bits of the same hash.
std::size_t bucket_of(double key, std::size_t buckets) {
  return scale_bits(mix(key_bits(key)) >> 32U, buckets);
}

std::size_t round_of(double key, std::size_t rounds) {
  return scale_bits(mix(~key_bits(key)), rounds);
}

}  // namespace

std::size_t KeyBuckets::Shape::lane_bytes() const {
  return (buckets + 2) * to_size(piece_rows * width) * sizeof(double) + 2 * bucket_run_bytes;
}

KeyBuckets::KeyBuckets(const Shape& shape, const Workspace& workspace, std::size_t bytes)
    : shape_{shape} {
  while (lanes_.size() < shape.lanes)
    lanes_.push_back({Shelf{workspace.part(bytes / shape.lanes), 0}});
  shape_.piece_rows =
      std::clamp<Index>(shape.piece_rows, 1, to_index(rows_in_table_block(to_size(shape.width))));
  for (Lane& lane : lanes_) lane.pieces.resize(shape.buckets);
}

void KeyBuckets::add(std::size_t lane, const MatrixIn& rows) {
  Lane& own = lanes_[lane];
  const Shape shape = shape_;
  if (own.filled.empty()) {
    own.waiting = large_matrix(shape.width, to_index(shape.buckets) * shape.piece_rows);
    own.filled.resize(shape.buckets);
  }
  for (Index row = 0; row < rows.cols(); ++row) {
    const double* const from = rows.col(row).data();
    const std::size_t bucket = bucket_of(from[shape.key], shape.buckets);
    double* const to =
        own.waiting.col(to_index(bucket) * shape.piece_rows + own.filled[bucket]).data();
    for (Index at = 0; at < shape.width; ++at) to[at] = from[at];
    if (++own.filled[bucket] == shape.piece_rows) put_away(lane, bucket);
  }
}

void KeyBuckets::put_away(std::size_t lane, std::size_t bucket) {
  Lane& own = lanes_[lane];
  const Index rows = std::exchange(own.filled[bucket], 0);
  if (rows == 0) return;
  const std::size_t offset = own.run.size();
  encode_table(own.waiting.middleCols(to_index(bucket) * shape_.piece_rows, rows), own.run);
  own.pieces[bucket].push_back(
      {static_cast<std::uint32_t>(own.runs.size()), static_cast<std::uint32_t>(offset),
       static_cast<std::uint32_t>(own.run.size() - offset), static_cast<std::uint16_t>(rows),
       static_cast<std::uint16_t>(lane)});
  if (own.run.size() < bucket_run_bytes) return;
  own.runs.push_back(own.shelf.put(std::span{own.run}));
  own.run.clear();
}

void KeyBuckets::finish(std::size_t lane) {
  Lane& own = lanes_[lane];
  for (std::size_t bucket = 0; bucket < own.filled.size(); ++bucket) put_away(lane, bucket);
  if (!own.run.empty()) own.runs.push_back(own.shelf.put(std::span{own.run}));
  own.waiting = {};
  own.filled = {};
  own.run = Buffer<std::byte>{};
}

std::vector<KeyBuckets::Piece> KeyBuckets::pieces_of(std::size_t bucket) const {
  std::vector<Piece> all;
  for (const Lane& lane : lanes_)
    all.insert(all.end(), lane.pieces[bucket].begin(), lane.pieces[bucket].end());
  return all;
}

TableBlock KeyBuckets::read(const Piece& piece, Buffer<std::byte>& buffer) const {
  return TableBlock{
      Block{lanes_[piece.lane].runs[piece.run].view(piece.offset, piece.bytes, buffer)}};
}

void KeyBuckets::in_rounds(std::size_t bucket, std::size_t most_rows,
                           const std::function<void(Eigen::Ref<Matrix>)>& take,
                           const std::function<void()>& end_round) const {
  const std::vector<Piece> pieces = pieces_of(bucket);
  std::size_t total = 0;
  for (const Piece& piece : pieces) total += piece.rows;
  const std::size_t rounds = pieces_in(total, most_rows);
  Buffer<std::byte> buffer;
  Matrix rows;
  for (std::size_t round = 0; round < rounds; ++round) {
    for (const Piece& piece : pieces) {
      read(piece, buffer).decode(rows);
      Index kept = rounds == 1 ? rows.cols() : 0;
      for (Index row = kept; row < rows.cols(); ++row) {
        if (round_of(rows(shape_.key, row), rounds) == round) rows.col(kept++) = rows.col(row);
      }
      if (kept > 0) take(rows.leftCols(kept));
    }
    end_round();
  }
}

}  // namespace weir
