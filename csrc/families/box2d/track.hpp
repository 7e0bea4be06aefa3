// CarRacing's circuit: a loop through twelve random checkpoints.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/random.hpp"

namespace envbatch::box2d {

// The camera's pixels to a unit of length are a multiple of this.
inline constexpr double kTrackScale = 6;
// Half the side of the square that the car must stay in.
inline constexpr double kPlayfield = 2000 / kTrackScale;

struct Point {
  double x, y;
};
using Quad = std::array<Point, 4>;

struct Waypoint {
  // Its direction from the origin, and the road's heading.
  double bearing, heading;
  Point place;
};

class Track {
 public:
  // Adds the reference's messages to `log`, if there is one.
  static Track random(Pcg64& generator, std::string* log);

  std::size_t size() const { return waypoints_.size(); }
  const Waypoint& start() const { return waypoints_[0]; }
  Quad tile(std::size_t index) const;
  // For each tile, whether it is in or just before a hard turn.
  std::vector<bool> kerbs() const;
  // On the outside of the turn.
  Quad kerb(std::size_t index) const;

 private:
  const Waypoint& before(std::size_t index, std::size_t places) const {
    return waypoints_[(index + size() * places - places) % size()];
  }
  Quad strip(std::size_t index, double from, double to) const;

  std::vector<Waypoint> waypoints_;
};

}  // namespace envbatch::box2d
