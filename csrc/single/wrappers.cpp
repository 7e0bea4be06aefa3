#include "single/wrappers.hpp"

namespace envbatch::single {

std::shared_ptr<Layer> make_wrapper(const std::string& kind, const Parts& parts) {
  for (const auto make :
       {make_episode_wrapper, make_number_wrapper, make_frame_wrapper, make_game_wrapper}) {
    if (auto layer = make(kind, parts)) return layer;
  }
  throw std::logic_error("there is no layer named " + kind);
}

}  // namespace envbatch::single
