// What can step a whole batch for a compiled program, with no Python and no GIL.
#pragma once

#include "bindings/compiled/buffer.hpp"

namespace envbatch::compiled {

class NativeSteps {
 public:
  virtual ~NativeSteps() = default;

  // The results are the rewards, terminated, truncated and the outputs, and in same-step mode the
  // final outputs, of which only the rows that ended are written. Gives false, with no env moved,
  // if Python has to take this step or to say what is wrong with it.
  virtual bool step(const Buffer& actions, Buffers results) = 0;

  // These two have the GIL. The first follows each call that Python has served.
  virtual void resume() = 0;
  virtual void release() {}
};

}  // namespace envbatch::compiled
