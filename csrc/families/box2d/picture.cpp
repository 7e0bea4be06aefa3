// What CarRacing's driver sees: the road from above, and a dashboard.
#include <algorithm>

#include "families/box2d/canvas.hpp"
#include "families/box2d/racer.hpp"

namespace envbatch::box2d {
namespace {

constexpr double kWindowWidth = Canvas::kWidth, kWindowHeight = Canvas::kHeight;
constexpr double kZoom = 2.7 * kTrackScale, kGrassSide = kPlayfield / 20;

// pygame rounds towards zero. No episode comes near these bounds, but a script's state might.
int whole_pixel(double value) {
  return value > -32768 && value < 32768 ? static_cast<int>(value) : value > 0 ? 32767 : -32768;
}

Pixel pixel_at(Point point) { return {whole_pixel(point.x), whole_pixel(point.y)}; }

Colour colour_of(const double* paint, double scale = 1) {
  const auto level = [&](int channel) { return static_cast<unsigned>(paint[channel] * scale); };
  return rgb(level(0), level(1), level(2));
}

// It follows the car, turns with it, and zooms in over the first second.
class Camera {
 public:
  Camera(const Body& hull, double seconds)
      : zoom_(0.1 * kTrackScale * std::max(1 - seconds, 0.0) + kZoom * std::min(seconds, 1.0)) {
    aim(-hull.motion.angle);
    const Point car = turned({-hull.motion.position.x * zoom_, -hull.motion.position.y * zoom_});
    shift_ = {kWindowWidth / 2 + car.x, kWindowHeight / 4 + car.y};
  }

  double zoom() const { return zoom_; }

  Point view(Point point) const {
    const Point each = turned(point);
    return {each.x * zoom_ + shift_.x, each.y * zoom_ + shift_.y};
  }

 private:
  // pygame takes an angle that is within 1e-6 of a right angle to be exactly that.
  void aim(double angle) {
    constexpr double kNear = 1e-6, kRightAngle = kPi / 2;
    angle = std::fmod(angle, 2 * kPi);
    if (angle < 0) angle += 2 * kPi;
    sine_ = libm::sine(angle), cosine_ = libm::cosine(angle);
    if (std::fmod(angle + kNear, kRightAngle) < 2 * kNear) {
      sine_ = std::round(sine_), cosine_ = std::round(cosine_);
    }
  }

  Point turned(Point point) const {
    return {cosine_ * point.x - sine_ * point.y, sine_ * point.x + cosine_ * point.y};
  }

  double zoom_, sine_ = 0, cosine_ = 0;
  Point shift_{};
};

bool is_near_window(Point point, double margin) {
  return point.x >= -margin && point.x <= kWindowWidth + margin && point.y >= -margin &&
         point.y <= kWindowHeight + margin;
}

// The reference leaves out a patch that has no corner near the window, however large it is.
void draw_patch(Canvas& canvas, const Camera& camera, const Quad& quad, const double* paint,
                bool may_skip = true) {
  const double margin = kGrassSide * std::sqrt(2.0) * 2.7 * kTrackScale;
  Quad seen;
  std::transform(quad.begin(), quad.end(), seen.begin(), [&](Point p) { return camera.view(p); });
  const auto is_near = [margin](Point corner) { return is_near_window(corner, margin); };
  if (may_skip && std::none_of(seen.begin(), seen.end(), is_near)) return;
  canvas.smooth_quad({pixel_at(seen[0]), pixel_at(seen[1]), pixel_at(seen[2]), pixel_at(seen[3])},
                     colour_of(paint));
}

void draw_ground(Canvas& canvas, const Camera& camera, const Env<Racer>& env) {
  constexpr double kEnd = kPlayfield;
  canvas.clear(rgb(0, 0, 0));
  draw_patch(canvas, camera, {{{kEnd, kEnd}, {kEnd, -kEnd}, {-kEnd, -kEnd}, {-kEnd, kEnd}}},
             env.state.field_paint.data(), /*may_skip=*/false);
  const double reach = 1.5 * kGrassSide * std::abs(camera.zoom()) + 2;
  for (int column = -20; column < 20; column += 2) {
    for (int row = -20; row < 20; row += 2) {
      const double x = kGrassSide * column, y = kGrassSide * row;
      if (!is_near_window(camera.view({x, y}), reach)) continue;
      const double right = x + kGrassSide, top = y + kGrassSide;
      draw_patch(canvas, camera, {{{right, y}, {x, y}, {x, top}, {right, top}}},
                 env.state.grass_paint.data());
    }
  }
  for (std::size_t index = 0; index < env.scene.quads.size(); ++index) {
    draw_patch(canvas, camera, env.scene.quads[index], &env.state.quad_paints[3 * index]);
  }
}

void draw_on_body(Canvas& canvas, const Camera& camera, const Body& body, const Vec* corners,
                  std::size_t count, Colour colour) {
  std::array<Pixel, Canvas::kMostCorners> pixels;
  std::transform(corners, corners + count, pixels.begin(), [&](Vec corner) {
    const Vec placed = point_in_world(body, corner);
    return pixel_at(camera.view({placed.x, placed.y}));
  });
  canvas.polygon(pixels.data(), count, colour);
}

void draw_body(Canvas& canvas, const Camera& camera, const Body& body, const double* paint) {
  for (const Fixture* fixture = body.fixtures; fixture; fixture = fixture->next) {
    if (fixture->shape->kind != Shape::kPolygon) continue;
    const auto& shape = static_cast<const Polygon&>(*fixture->shape);
    draw_on_body(canvas, camera, body, shape.corners, shape.count, colour_of(paint, 255));
  }
}

// A grey band on the tyre shows it turning, while some of the band is on top.
void draw_band(Canvas& canvas, const Camera& camera, const Body& wheel, double phase) {
  const double ends[] = {phase, phase + 1.2};
  if (libm::sine(ends[0]) > 0 && libm::sine(ends[1]) > 0) return;
  const auto along = [](double angle) {
    const double cosine = libm::cosine(angle);
    return kWheelRadius * (libm::sine(angle) > 0 ? sign_of(cosine) : cosine) * kCarUnit;
  };
  const double x = kWheelHalfWidth * kCarUnit, from = along(ends[0]), to = along(ends[1]);
  const Vec corners[] = {vec(-x, from), vec(x, from), vec(x, to), vec(-x, to)};
  draw_on_body(canvas, camera, wheel, corners, 4, rgb(77, 77, 77));
}

void draw_dashboard(Canvas& canvas, const Env<Racer>& env) {
  // The window is 40 units wide and 40 high.
  constexpr double kAcross = kWindowWidth / 40, kUp = kWindowHeight / 40;
  const auto rectangle = [&](double left, double right, double top, double bottom, Colour colour) {
    const Pixel corners[] = {pixel_at({left, top}), pixel_at({right, top}),
                             pixel_at({right, bottom}), pixel_at({left, bottom})};
    canvas.polygon(corners, 4, colour);
  };
  const auto upright_bar = [&](double place, double value, double scale, Colour colour) {
    if (!(std::abs(value) > 1e-4)) return;
    rectangle(place * kAcross, (place + 1) * kAcross, kWindowHeight - (kUp + kUp * (scale * value)),
              kWindowHeight - kUp, colour);
  };
  const auto level_bar = [&](double place, double value, double scale, Colour colour) {
    if (!(std::abs(value) > 1e-4)) return;
    rectangle(place * kAcross, (place + scale * value) * kAcross, kWindowHeight - 4 * kUp,
              kWindowHeight - 2 * kUp, colour);
  };

  const Car& car = env.scene.car;
  const Point velocity{car.hull->motion.velocity.x, car.hull->motion.velocity.y};
  rectangle(0, kWindowWidth, kWindowHeight - 5 * kUp, kWindowHeight, rgb(0, 0, 0));
  upright_bar(5, std::sqrt(velocity.x * velocity.x + velocity.y * velocity.y), 0.02,
              rgb(255, 255, 255));
  for (int wheel = 0; wheel < 4; ++wheel) {
    upright_bar(7 + wheel, env.state.wheels.spin[wheel], 0.01, rgb(wheel < 2 ? 0 : 51, 0, 255));
  }
  level_bar(20, angle_of(*car.axles[0]), -10, rgb(0, 255, 0));
  level_bar(30, car.hull->motion.spin, -0.8, rgb(255, 0, 0));
}

}  // namespace

void Racer::observe(const Env<Racer>& env, Observation& observation) const {
  thread_local Canvas canvas;
  const State& state = env.state;
  const Car& car = env.scene.car;
  const Camera camera(*car.hull, state.seconds);
  canvas.set_upside_down(true, /*hidden_rows=*/Canvas::kHeight / 8);
  draw_ground(canvas, camera, env);
  for (std::size_t wheel = 0; wheel < car.wheels.size(); ++wheel) {
    draw_body(canvas, camera, *car.wheels[wheel], &state.car_paints[3 * wheel]);
    draw_band(canvas, camera, *car.wheels[wheel], state.wheels.phase[wheel]);
  }
  draw_body(canvas, camera, *car.hull, &state.car_paints[12]);
  canvas.set_upside_down(false);
  draw_dashboard(canvas, env);
  digits_.write(canvas, state.shown_score, {60, 750});
  has_avx2_ ? canvas.shrink_with_avx2(observation.data()) : canvas.shrink(observation.data());
}

}  // namespace envbatch::box2d
