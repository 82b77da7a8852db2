// An ordered set whose copies share their nodes, so that a snapshot which differs from the last in
// one of many tables costs O(log n) to make and to compare.
#pragma once

#include <absl/hash/hash.h>

#include <iterator>
#include <memory>
#include <vector>

namespace quern::internal {

// A treap, in which a node's priority is the hash of its key. Two sets therefore have the same
// shape wherever they have the same keys. `KeyOf{}(value)` gives a value's key, as a number or a
// view.
template <typename T, typename KeyOf>
class PersistentSet {
  struct Node;
  using NodePtr = std::shared_ptr<const Node>;

 public:
  using Key = std::invoke_result_t<KeyOf, const T&>;

  // Goes in the order of the keys.
  class Iterator {
   public:
    using value_type = T;
    using difference_type = ptrdiff_t;

    explicit Iterator(const Node* root = nullptr) { Descend(root); }
    const T& operator*() const { return path_.back()->value; }
    Iterator& operator++() {
      const Node* right = path_.back()->right.get();
      path_.pop_back();
      Descend(right);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(const Iterator&) const = default;

   private:
    void Descend(const Node* node) {
      for (; node != nullptr; node = node->left.get()) path_.push_back(node);
    }

    std::vector<const Node*> path_;
  };

  Iterator begin() const { return Iterator(root_.get()); }
  Iterator end() const { return Iterator(); }
  bool empty() const { return root_ == nullptr; }

  // Null if there is none.
  const T* Find(Key key) const {
    const Node* node = root_.get();
    while (node != nullptr && key != node->key()) {
      node = (key < node->key() ? node->left : node->right).get();
    }
    return node == nullptr ? nullptr : &node->value;
  }

  // Adds the value, or replaces the one with its key.
  void Put(const T& value) { root_ = Inserted(root_, value, PriorityOf(value)); }

  void Erase(Key key) {
    const Parts parts = Split(root_, key);
    root_ = Joined(parts.less, parts.greater);
  }

  // Calls visit(old value, new value) for each key whose value differs from that in `before`, in
  // order. A value that one of the sets lacks is null. Subtrees that they share are skipped.
  void ForEachChangeSince(const PersistentSet& before, auto visit) const {
    Compare(before.root_, root_, visit);
  }

 private:
  struct Node {
    Key key() const { return KeyOf{}(value); }

    T value;
    size_t priority;
    NodePtr left;
    NodePtr right;
  };
  struct Parts {
    NodePtr less;
    const T* equal = nullptr;
    NodePtr greater;
  };

  static size_t PriorityOf(const T& value) { return absl::HashOf(KeyOf{}(value)); }

  static NodePtr WithChildren(const Node& node, NodePtr left, NodePtr right) {
    return std::make_shared<Node>(
        Node{node.value, node.priority, std::move(left), std::move(right)});
  }

  static Parts Split(const NodePtr& node, Key key) {
    if (node == nullptr) return {};
    if (key == node->key()) return {node->left, &node->value, node->right};
    Parts parts = Split(key < node->key() ? node->left : node->right, key);
    if (key < node->key()) {
      parts.greater = WithChildren(*node, std::move(parts.greater), node->right);
    } else {
      parts.less = WithChildren(*node, node->left, std::move(parts.less));
    }
    return parts;
  }

  static NodePtr Joined(const NodePtr& less, const NodePtr& greater) {
    if (less == nullptr || greater == nullptr) return less == nullptr ? greater : less;
    return less->priority > greater->priority
               ? WithChildren(*less, less->left, Joined(less->right, greater))
               : WithChildren(*greater, Joined(less, greater->left), greater->right);
  }

  static NodePtr Inserted(const NodePtr& node, const T& value, size_t priority) {
    if (node == nullptr || priority >= node->priority) {
      Parts parts = Split(node, KeyOf{}(value));
      return std::make_shared<Node>(
          Node{value, priority, std::move(parts.less), std::move(parts.greater)});
    }
    return KeyOf{}(value) < node->key()
               ? WithChildren(*node, Inserted(node->left, value, priority), node->right)
               : WithChildren(*node, node->left, Inserted(node->right, value, priority));
  }

  static void Compare(const NodePtr& before, const NodePtr& after, auto& visit) {
    if (before == after) return;
    // The root of higher priority is a root in both sets, if both have it.
    const bool is_old = after == nullptr || (before && before->priority >= after->priority);
    const Key key = (is_old ? before : after)->key();
    const Parts was = Split(before, key);
    const Parts is = Split(after, key);
    Compare(was.less, is.less, visit);
    if (!was.equal || !is.equal || *was.equal != *is.equal) visit(was.equal, is.equal);
    Compare(was.greater, is.greater, visit);
  }

  NodePtr root_;
};

}  // namespace quern::internal
