#include "bindings/compiled/pool_steps.hpp"

#include <algorithm>

namespace envbatch::compiled {
namespace {

class PoolSteps final : public NativeSteps {
 public:
  PoolSteps(GuardedPool& pool, const std::uint64_t& moves, pybind11::object owner)
      : owner_(std::move(owner)), pool_(pool), moves_(moves) {}

  bool step(const Buffer& actions, Buffers results) override {
    try {
      const auto pool = pool_.lease();
      const Batch& batch = pool->batch();
      if (moves_ != known_moves_ || !place(batch, results)) return false;
      const void* const rows = packed(actions, batch.description().action, batch.size());
      if (!rows) return false;
      pool->step(rows, targets_.data());
      narrow_into(batch, results);
      return true;
    } catch (const InvalidAction&) {
      return false;
    } catch (const EngineError& error) {
      if (error.cause() == EngineError::kClosed) return false;
      throw;
    }
  }

  void resume() override { known_moves_ = moves_; }

 private:
  template <class T> static const void* as(const Buffer& actions, std::vector<T>& storage) {
    if (actions.holds<T>()) return actions.data;
    return actions.read(storage) ? storage.data() : nullptr;
  }

  const void* packed(const Buffer& actions, ActionSpace space, std::size_t size) {
    if (actions.count != size * (space.is_discrete() ? 1 : space.width)) return nullptr;
    if (space.is_discrete()) return as(actions, choices_);
    return space.is_wide ? as(actions, doubles_) : as(actions, floats_);
  }

  // The engine writes straight into each buffer that has its column's type.
  bool place(const Batch& batch, Buffers results) {
    const std::vector<Column>& columns = batch.columns();
    targets_.resize(columns.size()), spares_.resize(columns.size());
    std::size_t used = 0;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const Column& column = columns[index];
      const std::size_t bytes = batch.size() * column.row_bytes();
      if (column.type.kind != 'S') {
        if (used == results.size) return false;
        const Buffer& buffer = results[used++];
        if (!buffer.takes(column.type) || buffer.count * column.type.bytes != bytes) return false;
        targets_[index] = buffer.data;
        if (is_same(buffer.type, column.type)) continue;
      }
      spares_[index].resize(bytes);
      targets_[index] = spares_[index].data();
    }
    return used == results.size;
  }

  void narrow_into(const Batch& batch, Buffers results) const {
    for (std::size_t index = 0, used = 0; index < targets_.size(); ++index) {
      const Type type = batch.columns()[index].type;
      if (type.kind == 'S') continue;
      const Buffer& buffer = results[used++];
      if (buffer.data != targets_[index]) buffer.write(0, type, targets_[index], buffer.count);
    }
  }

  const pybind11::object owner_;
  GuardedPool& pool_;
  const std::uint64_t& moves_;
  std::uint64_t known_moves_ = 0;
  std::vector<std::int64_t> choices_;
  std::vector<float> floats_;
  std::vector<double> doubles_;
  std::vector<AlignedVector<std::byte>> spares_;
  std::vector<void*> targets_;
};

}  // namespace

std::shared_ptr<NativeSteps> steps_of(GuardedPool& pool, const std::uint64_t& moves,
                                      pybind11::object owner) {
  return std::make_shared<PoolSteps>(pool, moves, std::move(owner));
}

}  // namespace envbatch::compiled
