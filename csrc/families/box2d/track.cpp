#include "families/box2d/track.hpp"

#include <algorithm>

#include "families/box2d/task.hpp"

namespace envbatch::box2d {
namespace {

constexpr int kCheckpoints = 12;
constexpr double kRadius = 900 / kTrackScale, kTileLength = 21 / kTrackScale;
constexpr double kHalfWidth = 40 / kTrackScale, kKerbWidth = 8 / kTrackScale;
constexpr double kSharpestTurn = 0.31, kFullTurn = 2 * kPi;
constexpr std::size_t kShortestKerb = 4;

using Checkpoints = std::array<Waypoint, kCheckpoints>;

Checkpoints draw_checkpoints(Pcg64& generator) {
  Checkpoints checkpoints;
  for (int index = 0; index < kCheckpoints; ++index) {
    const double noise = generator.uniform(0, kFullTurn / kCheckpoints);
    const double drawn_radius = generator.uniform(kRadius / 3, kRadius);
    // The first and the last are fixed, which puts the start on a straight.
    const bool is_fixed = index == 0 || index == kCheckpoints - 1;
    const double bearing = kFullTurn * index / kCheckpoints + (is_fixed ? 0 : noise);
    const double radius = is_fixed ? 1.5 * kRadius : drawn_radius;
    checkpoints[index] = {
        bearing, 0, {radius * libm::cosine(bearing), radius * libm::sine(bearing)}};
  }
  return checkpoints;
}

// Steers for one checkpoint after another, for five laps, by which time the path repeats itself.
std::vector<Waypoint> drive_around(const Checkpoints& checkpoints) {
  constexpr std::size_t kMostWaypoints = 2500;
  std::vector<Waypoint> path;
  Point place{1.5 * kRadius, 0};
  double heading = 0;
  bool is_below = false;
  for (int laps = 0, next = 0; laps < 5 && path.size() < kMostWaypoints;) {
    double bearing = std::atan2(place.y, place.x);
    if (is_below && bearing > 0) ++laps, is_below = false;
    if (bearing < 0) is_below = true, bearing += kFullTurn;
    while (bearing > checkpoints[next].bearing) {
      next = (next + 1) % kCheckpoints;
      if (next == 0) bearing -= kFullTurn;
    }

    const Point target = checkpoints[next].place, right{libm::cosine(heading), libm::sine(heading)};
    const double to_the_right =
        (right.x * (target.x - place.x) + right.y * (target.y - place.y)) * kTrackScale;
    while (heading - bearing > 1.5 * kPi) heading -= kFullTurn;
    while (heading - bearing < -1.5 * kPi) heading += kFullTurn;
    const double former = heading;
    if (std::abs(to_the_right) > 0.3) {
      heading -= sign_of(to_the_right) * std::min(kSharpestTurn, std::abs(0.001 * to_the_right));
    }
    place = {place.x - right.y * kTileLength, place.y + right.x * kTileLength};
    path.push_back({bearing, former * 0.5 + heading * 0.5, place});
  }
  return path;
}

// The path's last whole lap, or nothing if its ends do not meet.
std::vector<Waypoint> last_lap(const std::vector<Waypoint>& path, std::string* log) {
  constexpr double kStartLine = kFullTurn * -0.5 / kCheckpoints;
  std::vector<std::size_t> crossings;
  for (std::size_t at = 1; at < path.size(); ++at) {
    if (path[at].bearing > kStartLine && path[at - 1].bearing <= kStartLine) {
      crossings.push_back(at);
    }
  }
  if (crossings.size() < 2) return {};
  const std::size_t begin = crossings.end()[-2], end = crossings.back();
  if (log) {
    *log += "Track generation: " + std::to_string(begin) + ".." + std::to_string(end) + " -> " +
            std::to_string(end - begin) + "-tiles track\n";
  }
  const Waypoint &first = path[begin], &last = path[end - 2];
  const double gap_x = libm::cosine(first.heading) * (first.place.x - last.place.x);
  const double gap_y = libm::sine(first.heading) * (first.place.y - last.place.y);
  if (std::sqrt(gap_x * gap_x + gap_y * gap_y) > kTileLength) return {};
  return {&first, &last + 1};
}

}  // namespace

Track Track::random(Pcg64& generator, std::string* log) {
  Track track;
  while ((track.waypoints_ = last_lap(drive_around(draw_checkpoints(generator)), log)).empty()) {
    if (!log) continue;
    *log += "retry to generate track (normal if there are not manyinstances of this message)\n";
  }
  return track;
}

Quad Track::strip(std::size_t index, double from, double to) const {
  const auto aside = [](const Waypoint& at, double distance) -> Point {
    return {at.place.x + distance * libm::cosine(at.heading),
            at.place.y + distance * libm::sine(at.heading)};
  };
  const Waypoint &front = waypoints_[index], &back = before(index, 1);
  return {aside(front, from), aside(front, to), aside(back, to), aside(back, from)};
}

Quad Track::tile(std::size_t index) const { return strip(index, -kHalfWidth, kHalfWidth); }

Quad Track::kerb(std::size_t index) const {
  const double side = sign_of(before(index, 1).heading - waypoints_[index].heading);
  return strip(index, side * kHalfWidth, side * (kHalfWidth + kKerbWidth));
}

std::vector<bool> Track::kerbs() const {
  std::vector<bool> has_kerb(size());
  for (std::size_t index = 0; index < size(); ++index) {
    double hard_turns = 0;
    for (std::size_t back = 0; back < kShortestKerb; ++back) {
      const double turn = before(index, back).heading - before(index, back + 1).heading;
      if (std::abs(turn) > kSharpestTurn * 0.2) hard_turns += sign_of(turn);
    }
    has_kerb[index] = std::abs(hard_turns) == kShortestKerb;
  }
  // In place and in this order, so that a kerb at the start spreads twice over the lap's end.
  for (std::size_t index = 0; index < size(); ++index) {
    for (std::size_t back = 1; has_kerb[index] && back < kShortestKerb; ++back) {
      has_kerb[(index + size() * back - back) % size()] = true;
    }
  }
  return has_kerb;
}

}  // namespace envbatch::box2d
