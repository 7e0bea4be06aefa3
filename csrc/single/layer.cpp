#include "single/layer.hpp"

#include <algorithm>
#include <deque>

#include "core/aligned.hpp"

namespace envbatch::single {
namespace {

struct ScratchStack {
  std::deque<AlignedVector<std::byte>> memories;
  std::size_t depth = 0;
};

thread_local ScratchStack scratch_stack;

const Form& form_in(const Slot& slot) {
  if (!slot.is_ready()) throw std::invalid_argument("the layer below it is not native");
  return slot.layer->form();
}

}  // namespace

Form Form::mixed(std::vector<Column> entries, std::vector<Look> looks) {
  std::size_t bytes = 0;
  for (const Column& entry : entries) bytes += entry.row_bytes();
  return {type_of<std::uint8_t>(), {bytes}, kDict, std::move(entries), std::move(looks)};
}

std::size_t Form::count() const {
  std::size_t count = 1;
  for (const std::size_t extent : shape) count *= extent;
  return count;
}

bool Form::operator==(const Form& other) const {
  const auto is_same = [](const Column& one, const Column& its) {
    return one.name == its.name && one.shape == its.shape && one.type.kind == its.type.kind &&
           one.type.bytes == its.type.bytes;
  };
  return type.kind == other.type.kind && type.bytes == other.type.bytes && shape == other.shape &&
         look == other.look && entry_looks == other.entry_looks &&
         std::equal(entries.begin(), entries.end(), other.entries.begin(), other.entries.end(),
                    is_same);
}

Layer::Layer(std::shared_ptr<Slot> inner)
    : chain_(inner->chain), inner_(std::move(inner)), form_(form_in(*inner_)) {}

Scratch::Scratch(std::size_t bytes) {
  ScratchStack& stack = scratch_stack;
  if (stack.depth == stack.memories.size()) stack.memories.emplace_back();
  AlignedVector<std::byte>& memory = stack.memories[stack.depth];
  if (memory.size() < bytes) memory.resize(bytes);
  memory_ = memory.data();
  ++stack.depth;
}

Scratch::~Scratch() { --scratch_stack.depth; }

}  // namespace envbatch::single
