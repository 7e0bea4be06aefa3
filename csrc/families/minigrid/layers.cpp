#include "families/minigrid/layers.hpp"

#include <cstring>

#include "families/minigrid/sight.hpp"
#include "single/wrappers.hpp"

namespace envbatch::minigrid {
namespace {

using single::Form;
using single::require_that;

using Shape = std::vector<std::size_t>;

Shape shape_of(int first, int second, int channels = 3) {
  return {static_cast<std::size_t>(first), static_cast<std::size_t>(second),
          static_cast<std::size_t>(channels)};
}

Form observation_form(int view, const std::vector<std::string>& missions, bool is_numpys) {
  require_that(is_view_size(view), "its view is wider than 63");
  std::size_t longest = 1;
  for (const std::string& mission : missions) longest = std::max(longest, mission.size());
  return Form::mixed({column<std::uint8_t>("image", shape_of(view, view)),
                      column<std::int64_t>("direction"), text_column("mission", longest)},
                     {Form::kArray, is_numpys ? Form::kNumpyInteger : Form::kInteger, Form::kText});
}

// A wrapper of observations that are still a dictionary.
class GridWrapper : public single::Layer {
 protected:
  explicit GridWrapper(const SharedSlot& inner) : Layer(inner), innermost_(inner.get()) {
    while (innermost_->inner) innermost_ = innermost_->inner.get();
    require_that(dynamic_cast<WorldLayer*>(innermost_->layer.get()) && form_.look == Form::kDict,
                 "the observations below it are not MiniGrid's");
    image_below_ = form_.entries.front();
  }

  // Python may have replaced the layer since this one was made.
  const WorldLayer& env() const { return dynamic_cast<const WorldLayer&>(*innermost_->layer); }

  Column image_below_;

 private:
  const single::Slot* innermost_;
};

class ImageOnly final : public GridWrapper {
 public:
  explicit ImageOnly(const SharedSlot& inner) : GridWrapper(inner) {
    form_ = {image_below_.type, image_below_.shape};
  }

  void observe(void* out) override { std::memcpy(out, single::Seen(inner()).as(), form_.bytes()); }
};

// The image, and then a one-hot row for each letter of the mission.
class Flat final : public GridWrapper {
 public:
  Flat(const SharedSlot& inner, std::size_t letters)
      : GridWrapper(inner),
        text_bytes_(form_.entries.back().row_bytes()),
        text_start_(form_.bytes() - text_bytes_) {
    require_that(text_bytes_ <= letters, "a mission may be longer than its maxStrLen");
    form_ = {image_below_.type, {image_below_.row_bytes() + letters * kSigns}};
  }

  void observe(void* out) override {
    const single::Seen seen(inner());
    const std::size_t image_bytes = image_below_.row_bytes();
    std::uint8_t* row = std::copy_n(seen.as(), image_bytes, static_cast<std::uint8_t*>(out));
    std::memset(row, 0, form_.bytes() - image_bytes);
    const char* const text = seen.as<char>() + text_start_;
    for (std::size_t at = 0; at < text_bytes_ && text[at]; ++at, row += kSigns) {
      const char sign = text[at];
      const bool is_letter = sign >= 'a' && sign <= 'z';
      require_that(is_letter || sign == ' ' || sign == ',', "a mission has an unknown character");
      row[is_letter ? sign - 'a' : sign == ' ' ? 26 : 27] = 1;
    }
  }

 private:
  static constexpr std::size_t kSigns = 28;

  const std::size_t text_bytes_, text_start_;
};

// Gives another image, and the rest of the dictionary as it is.
class NewImage : public GridWrapper {
 public:
  void observe(void* out) final {
    const single::Seen seen(inner());
    auto* const image = static_cast<std::uint8_t*>(out);
    draw(seen.as(), image);
    const std::size_t bytes = form_.entries.front().row_bytes();
    std::memcpy(image + bytes, seen.as() + image_below_.row_bytes(), form_.bytes() - bytes);
  }

  double nanoseconds() const final {
    return Layer::nanoseconds() + 200 + 0.05 * static_cast<double>(form_.bytes());
  }

 protected:
  using GridWrapper::GridWrapper;

  void set_shape(Shape shape) {
    form_.entries.front().shape = std::move(shape);
    form_ = Form::mixed(form_.entries, form_.entry_looks);
  }

  const World& world_of_size(Point size) const {
    const World& world = env().world();
    require_that(size == Point{world.width, world.height}, "the grid has changed its size");
    return world;
  }
  Point size_of_grids() const { return {env().world().settings[0], env().world().settings[1]}; }

  virtual void draw(const std::uint8_t* below, std::uint8_t* image) const = 0;
};

class OneHotImage final : public NewImage {
 public:
  explicit OneHotImage(const SharedSlot& inner) : NewImage(inner) {
    require_that(image_below_.shape[2] == 3, "the image below it does not have three channels");
    set_shape({image_below_.shape[0], image_below_.shape[1], kBits});
  }

 private:
  static constexpr std::size_t kTypes = 11, kBits = kTypes + kColours + 3;

  void draw(const std::uint8_t* below, std::uint8_t* image) const override {
    const std::size_t cells = image_below_.row_bytes() / 3;
    std::memset(image, 0, cells * kBits);
    for (std::size_t cell = 0; cell < cells; ++cell, below += 3, image += kBits) {
      for (const std::size_t bit :
           {std::size_t{below[0]}, kTypes + below[1], kTypes + kColours + below[2]}) {
        if (bit >= kBits) throw std::out_of_range("a value of the image has no bit of its own");
        image[bit] = 1;
      }
    }
  }
};

class WholeGrid final : public NewImage {
 public:
  explicit WholeGrid(const SharedSlot& inner) : NewImage(inner), size_(size_of_grids()) {
    set_shape(shape_of(size_.x, size_.y));
  }

 private:
  void draw(const std::uint8_t*, std::uint8_t* image) const override {
    constexpr std::uint8_t kAgentType = 10;
    const World& world = world_of_size(size_);
    const auto at = [&](Point point) { return image + 3 * (point.x * size_.y + point.y); };
    for (int x = 0; x < size_.x; ++x) {
      for (int y = 0; y < size_.y; ++y) std::memcpy(at({x, y}), &kShown[world.at({x, y})], 3);
    }
    const std::uint8_t agent[] = {kAgentType, 0, static_cast<std::uint8_t>(world.direction)};
    std::memcpy(at(world.agent()), agent, 3);
  }

  const Point size_;
};

class OtherView final : public NewImage {
 public:
  OtherView(const SharedSlot& inner, int size) : NewImage(inner), size_(size) {
    require_that(is_view_size(size), "its view is not an odd number from 3 to 63");
    set_shape(shape_of(size, size));
  }

 private:
  void draw(const std::uint8_t*, std::uint8_t* image) const override {
    write_image(env().world(), size_, image);
  }

  const int size_;
};

class Picture : public NewImage {
 protected:
  static constexpr int kNoAgent = 4;

  Picture(const SharedSlot& inner, std::shared_ptr<Tiles> tiles, bool is_of_view)
      : NewImage(inner),
        size_(is_of_view ? Point{env().view(), env().view()} : size_of_grids()),
        tiles_(std::move(tiles)) {
    require_that(tiles_ != nullptr, "it has no tiles");
    set_shape({size_.y * tiles_->side, size_.x * tiles_->side, 3});
  }

  void paint(std::uint8_t* image, Point place, Cell cell, int agent, bool is_lit) const {
    const std::size_t side = tiles_->side, bytes = 3 * side;
    const std::size_t number = tiles_->numbers.at((cell * 5 + agent) * 2 + is_lit);
    require_that(number < tiles_->count, "the grid has an object for which there is no tile");
    const std::uint8_t* const tile = &tiles_->pixels[number * side * bytes];
    image += (place.y * side * size_.x + place.x) * bytes;
    const auto copy = [&](std::size_t rows, std::size_t length) {
      for (std::size_t row = 0; row < rows; ++row) {
        std::memcpy(image + row * size_.x * length, tile + row * length, length);
      }
    };
    // With the usual size known to the compiler, a row is two moves and not a call.
    side == 8 ? copy(8, 24) : copy(side, bytes);
  }

  const Point size_;

 private:
  const std::shared_ptr<Tiles> tiles_;
};

class PictureOfGrid final : public Picture {
 public:
  PictureOfGrid(const SharedSlot& inner, std::shared_ptr<Tiles> tiles, bool is_lit)
      : Picture(inner, std::move(tiles), false), is_lit_(is_lit) {}

 private:
  void draw(const std::uint8_t*, std::uint8_t* image) const override {
    const World& world = world_of_size(size_);
    const int size = env().view();
    const single::Scratch lit(world.tags.size());
    std::memset(lit.as(), 0, world.tags.size());
    Cell view[kWidestView * kWidestView];
    look(world, size, view);
    for (int column = 0; is_lit_ && column < size; ++column) {
      for (int row = 0; row < size; ++row) {
        const Point point = seen_at(world, size, column, row);
        if (world.has(point)) lit.as()[world.square(point)] = view[column * size + row] != kUnseen;
      }
    }
    for (Point point{0, 0}; point.y < size_.y; ++point.y) {
      for (point.x = 0; point.x < size_.x; ++point.x) {
        paint(image, point, world.at(point), point == world.agent() ? world.direction : kNoAgent,
              lit.as()[world.square(point)]);
      }
    }
  }

  const bool is_lit_;
};

class PictureOfView final : public Picture {
 public:
  PictureOfView(const SharedSlot& inner, std::shared_ptr<Tiles> tiles)
      : Picture(inner, std::move(tiles), true) {}

 private:
  void draw(const std::uint8_t*, std::uint8_t* image) const override {
    const int size = size_.x;
    Cell view[kWidestView * kWidestView];
    look(env().world(), size, view);
    for (Point point{0, 0}; point.y < size; ++point.y) {
      for (point.x = 0; point.x < size; ++point.x) {
        const Cell cell = view[point.x * size + point.y];
        const bool is_agent = point == Point{size / 2, size - 1}, is_seen = cell != kUnseen;
        paint(image, point, is_seen ? cell : Cell{kEmpty}, is_agent ? kNorth : kNoAgent, is_seen);
      }
    }
  }
};

}  // namespace

WorldLayer::WorldLayer(std::shared_ptr<single::Chain> chain, const std::string& level, int view,
                       std::vector<std::string> missions, bool has_numpy_direction)
    : Layer(std::move(chain), observation_form(view, missions, has_numpy_direction)),
      level_(level_named(level)),
      view_(view),
      missions_(std::move(missions)) {
  require_that(chain_->actions.choices == level_.choices(), "its action space has been changed");
}

void WorldLayer::take(World world, bool has_begun) {
  const char* const fault = world.fault();
  require_that(!fault, fault);
  world_ = std::move(world), has_begun_ = has_begun;
}

bool WorldLayer::can_step(const single::Action& action) const {
  return has_begun_ && action.choice >= 0 && action.choice < level_.choices() &&
         world_.has(world_.front());
}

single::Outcome WorldLayer::step(const single::Action& action, bool) {
  auto draws = chain_->generator.draws();
  const Verdict verdict = take_step(level_.rule, world_, static_cast<int>(action.choice), draws);
  chain_->info.begin(single::Info::kStep);
  const auto kind = verdict == kWins ? single::Reward::kFloat : single::Reward::kInt;
  return {{reward_for(verdict, world_), kind}, verdict != kPlaysOn, is_out_of_time(world_)};
}

void WorldLayer::reset() {
  auto draws = chain_->generator.draws();
  chain_->info.begin(single::Info::kReset);
  has_begun_ = false;
  begin_episode(level_, world_, draws);
  has_begun_ = true;
}

void WorldLayer::observe(void* out) {
  auto* next = static_cast<std::uint8_t*>(out);
  write_image(world_, view_, next);
  next += 3 * view_ * view_;
  const std::int64_t direction = world_.direction;
  std::memcpy(next, &direction, sizeof direction);
  std::strncpy(reinterpret_cast<char*>(next + sizeof direction),
               missions_.at(world_.mission).c_str(), form_.entries.back().type.bytes);
}

SharedLayer image_only(const SharedSlot& inner) { return std::make_shared<ImageOnly>(inner); }
SharedLayer flat(const SharedSlot& inner, std::size_t letters) {
  return std::make_shared<Flat>(inner, letters);
}
SharedLayer one_hot(const SharedSlot& inner) { return std::make_shared<OneHotImage>(inner); }
SharedLayer whole_grid(const SharedSlot& inner) { return std::make_shared<WholeGrid>(inner); }
SharedLayer other_view(const SharedSlot& inner, int size) {
  return std::make_shared<OtherView>(inner, size);
}
SharedLayer picture_of_grid(const SharedSlot& inner, std::shared_ptr<Tiles> tiles, bool is_lit) {
  return std::make_shared<PictureOfGrid>(inner, std::move(tiles), is_lit);
}
SharedLayer picture_of_view(const SharedSlot& inner, std::shared_ptr<Tiles> tiles) {
  return std::make_shared<PictureOfView>(inner, std::move(tiles));
}

}  // namespace envbatch::minigrid
