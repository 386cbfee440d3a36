#include "core/interval_tree.hpp"

#include <tuple>
#include <utility>

namespace runnel::core {
namespace {

/// A node's priority in the treap: its place in the vector, mixed.
std::uint64_t weight(std::uint64_t link) noexcept {
  link = (link + 1) * 0x9e3779b97f4a7c15U;
  link = (link ^ (link >> 32U)) * 0xd6e8feb86659fd93U;
  return link ^ (link >> 32U);
}

}  // namespace

void IntervalTree::clear() noexcept {
  constexpr std::size_t kept_nodes = 64;
  if (nodes_.empty()) return;
  nodes_.clear();
  if (nodes_.capacity() > kept_nodes) nodes_ = std::vector<Node>();
  root_ = spare_ = none;
  size_ = 0;
}

IntervalTree::Link IntervalTree::make_node(ByteRange range, Queue& queue) {
  Link link = spare_;
  if (link != none) {
    spare_ = nodes_[link].left;
  } else {
    link = static_cast<Link>(nodes_.size());
    nodes_.emplace_back();
  }
  nodes_[link] = {range, end_of(queue), range.end};
  ++size_;
  return link;
}

IntervalTree::Link IntervalTree::insert(Link link, ByteRange range, Queue& queue) {
  if (link == none) return make_node(range, queue);
  Node& old = nodes_[link];
  const auto order =
      std::tie(range.begin, range.end, queue.id) <=> std::tie(old.range.begin, old.range.end, old.mark.queue->id);
  if (std::is_eq(order)) {
    old.mark.sequence = queue.submitted;
    return link;
  }
  const auto near = std::is_lt(order) ? &Node::left : &Node::right;
  const auto far = std::is_lt(order) ? &Node::right : &Node::left;
  const Link child = insert(old.*near, range, queue);  // may move the nodes
  if (weight(child) <= weight(link)) {
    nodes_[link].*near = child;
    return update(link);
  }
  nodes_[link].*near = nodes_[child].*far;
  nodes_[child].*far = update(link);
  return update(child);
}

IntervalTree::Link IntervalTree::remove(Link link) noexcept {
  Node& node = nodes_[link];
  const Link rest = merge(node.left, node.right);
  node.mark = {};
  node.left = std::exchange(spare_, link);
  --size_;
  return rest;
}

IntervalTree::Link IntervalTree::merge(Link left, Link right) noexcept {
  if (left == none) return right;
  if (right == none) return left;
  if (weight(left) > weight(right)) {
    nodes_[left].right = merge(nodes_[left].right, right);
    return update(left);
  }
  nodes_[right].left = merge(left, nodes_[right].left);
  return update(right);
}

IntervalTree::Link IntervalTree::update(Link link) noexcept {
  Node& node = nodes_[link];
  node.greatest_end = node.range.end;
  for (const Link child : {node.left, node.right}) {
    if (child != none) node.greatest_end = std::max(node.greatest_end, nodes_[child].greatest_end);
  }
  return link;
}

}  // namespace runnel::core
