// IntervalTree: byte ranges that may overlap, each with a mark.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/byte_range.hpp"
#include "core/queue.hpp"
#include "core/room.hpp"

namespace runnel::core {

/// A treap ordered by range and queue, whose nodes know the greatest end below them. Finding the k ranges that overlap
/// another takes O(log n + k) steps when they lie together, as they do when few ranges nest.
class IntervalTree {
 public:
  std::size_t size() const noexcept { return size_; }

  /// Makes room for one more range than it has been told to expect.
  void expect_one() {
    const std::size_t wanted = size_ + ++expected_;
    if (wanted > nodes_.size()) make_room(nodes_, wanted - nodes_.size());
  }
  void expect_none() noexcept { expected_ = 0; }

  /// Adds the range with the queue's last entry. That replaces the same range of the same queue.
  void insert(ByteRange range, Queue& queue) { root_ = insert(root_, range, queue); }

  /// Calls keep(range, mark) for each range that overlaps `wanted`, and removes those for which it says no.
  template <class Keep>
  void filter(ByteRange wanted, const Keep& keep) {
    if (size_ != 0) root_ = filter(root_, wanted, keep);
  }

  void clear() noexcept;

 private:
  using Link = std::uint32_t;
  static constexpr Link none = ~Link{0};

  struct Node {
    ByteRange range;
    Mark mark;
    std::uintptr_t greatest_end = 0;
    Link left = none;
    Link right = none;
  };

  template <class Keep>
  Link filter(Link link, ByteRange wanted, const Keep& keep) {
    if (link == none || nodes_[link].greatest_end <= wanted.begin) return link;
    Node& node = nodes_[link];
    node.left = filter(node.left, wanted, keep);
    if (node.range.begin < wanted.end) {
      node.right = filter(node.right, wanted, keep);
      if (node.range.overlaps(wanted) && !keep(node.range, node.mark)) return remove(link);
    }
    return update(link);
  }

  Link insert(Link link, ByteRange range, Queue& queue);
  Link make_node(ByteRange range, Queue& queue);
  Link remove(Link link) noexcept;
  Link merge(Link left, Link right) noexcept;
  Link update(Link link) noexcept;

  std::vector<Node> nodes_;  // removed ones are chained through `left`, and used again
  Link root_ = none;
  Link spare_ = none;
  std::size_t size_ = 0;
  std::size_t expected_ = 0;
};

}  // namespace runnel::core
