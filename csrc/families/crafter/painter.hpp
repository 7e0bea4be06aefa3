// The picture: the cells around the player, and the inventory under them.
//
// Python has drawn every figure on every material, and every slot of the inventory, with the
// package's textures. By day, a picture has only a few different tiles, so each is lit once and
// then copied. By night every pixel has its own noise.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/aligned.hpp"
#include "families/crafter/day.hpp"
#include "families/crafter/kernels.hpp"
#include "families/crafter/world.hpp"

namespace envbatch::crafter {

class Painter {
 public:
  [[gnu::cold]] Painter(const Setup& setup, const Rules& rules, const Kernels& kernels)
      : kernels_(kernels), items_(rules.items.size()) {
    constexpr int kMostPixels = 4096, kMostCells = 256;
    Reader in(setup, "picture");
    size_ = {in.whole(1, kMostPixels), in.whole(1, kMostPixels)};
    view_ = {in.whole(1, std::min(size_.x, kMostCells)),
             in.whole(2, std::min(size_.y, kMostCells))};
    rows_ = in.whole(1, view_.y - 1);
    unit_ = {size_.x / view_.x, size_.y / view_.y};
    border_ = {size_.x % view_.x / 2, size_.y % view_.y / 2};
    tile_pixels_ = static_cast<std::size_t>(unit_.x) * unit_.y;
    run_bytes_ = 3 * static_cast<std::size_t>(unit_.x);
    tile_count_ = static_cast<std::size_t>(rules.materials) * kFigures;

    const auto load = [&](const char* name, auto& values, std::size_t count) {
      const std::string& bytes = setup.blobs.at(name);
      if (bytes.size() != count * sizeof values[0]) {
        throw std::invalid_argument(std::string("its ") + name + " are of the wrong size");
      }
      values.resize(count + kSlack);
      std::memcpy(values.data(), bytes.data(), bytes.size());
    };
    load("tiles_by_row", by_row_, tile_count_ * tile_pixels_);
    load("tiles_by_column", by_column_, tile_count_ * tile_pixels_);
    load("slots", slots_, kAmounts * view_.x * (view_.y - rows_) * 3 * tile_pixels_);
    load("vignette", vignette_, scene_pixels());
    if (!std::all_of(vignette_.begin(), vignette_.end(),
                     [](double each) { return each >= 0 && each <= 1; })) {
      throw std::invalid_argument("its vignette is out of range");
    }
  }

  Spot size() const { return size_; }
  Spot view() const { return view_; }
  std::size_t words_of_a_night() const { return 2 * scene_pixels(); }

  std::size_t bytes() const { return std::size_t{3} * size_.x * size_.y; }

  // The picture is in the thread's own memory, where small, overlapping writes are cheap.
  const std::uint8_t* paint(const World& world, double daylight, Draws& draws) const {
    thread_local Easel of_thread;
    Easel& easel = of_thread;
    prepare(easel);
    choose_tiles(world, easel.tiles.data());
    const std::size_t pitch = 3 * static_cast<std::size_t>(size_.x);
    std::uint8_t* const picture = easel.picture.data();
    std::uint8_t* const corner = picture + border_.y * pitch + 3 * border_.x;
    const Canvas canvas{corner, picture + size_.y * pitch, pitch};

    if (is_night(daylight)) {
      paint_night(world, daylight, draws, easel, canvas);
    } else {
      light_tiles(world, daylight, easel);
      copy_rows(easel.sprites.data(), 0, rows_, canvas);
    }
    choose_slots(world.player, easel.sprites.data());
    copy_rows(easel.sprites.data(), rows_, view_.y, canvas);
    blacken_border(picture, canvas);
    return picture;
  }

 private:
  // What can stand on a tile. First come nothing, and the three kinds that always look the same.
  // The player and an arrow have four directions, and a plant has two ages.
  enum Figure { kSleeper = 4, kWalker, kFlier = 9, kSeedling = 13, kFigures = 15 };
  // An amount is one of the digits, or more.
  static constexpr std::size_t kAmounts = 11;
  // Copies and loops go in blocks, and may run past the end of their data by less than this.
  static constexpr std::size_t kSlack = 32;

  struct Easel {
    std::vector<std::uint16_t> tiles;
    std::vector<const std::uint8_t*> sprites, lit_tiles;
    AlignedVector<std::uint8_t> lit_bytes, picture;
    AlignedVector<Pixel> pixels;
    AlignedVector<std::uint32_t> words;
  };
  struct Canvas {
    std::uint8_t *corner, *end;
    std::size_t pitch;
  };

  std::size_t scene_cells() const { return static_cast<std::size_t>(view_.x) * rows_; }
  std::size_t scene_pixels() const { return scene_cells() * tile_pixels_; }
  static std::size_t in_blocks(std::size_t pixels) { return (pixels + 15) / 16 * 16; }

  void prepare(Easel& easel) const {
    const auto hold = [](auto& values, std::size_t count) {
      if (values.size() < count + kSlack) values.resize(count + kSlack);
    };
    hold(easel.tiles, scene_cells());
    hold(easel.sprites, static_cast<std::size_t>(view_.x) * view_.y);
    hold(easel.lit_tiles, tile_count_);
    hold(easel.lit_bytes, 3 * scene_pixels());
    hold(easel.picture, bytes());
    hold(easel.pixels, scene_pixels());
    hold(easel.words, words_of_a_night());
  }

  static int figure_of(const Creature& creature) {
    if (creature.kind == kArrow) return kFlier + static_cast<int>(creature.count);
    return creature.kind == kPlant ? kSeedling + creature.is_ripe() : creature.kind;
  }

  void choose_tiles(const World& world, std::uint16_t* tiles) const {
    const Spot middle{view_.x / 2, rows_ / 2}, first = world.player.spot() - middle;
    const int columns = view_.x, rows = rows_;
    std::fill_n(tiles, scene_cells(), 0);
    const Spot end{std::min(columns, world.width - first.x),
                   std::min(rows, world.height - first.y)};
    for (int column = std::max(0, -first.x); column < end.x; ++column) {
      const Material* const ground = &world.terrain[world.cell({first.x + column, 0})];
      for (int row = std::max(0, -first.y); row < end.y; ++row) {
        tiles[row * columns + column] = ground[first.y + row] * kFigures;
      }
    }
    const Player& player = world.player;
    tiles[middle.y * columns + middle.x] += player.is_asleep ? kSleeper : kWalker + player.facing;
    for (const Creature& creature : world.creatures) {
      const Spot at = creature.spot() - first;
      // One test, since a branch on each bound would often be mispredicted.
      if ((at.x | at.y | (columns - 1 - at.x) | (rows - 1 - at.y)) >= 0) {
        tiles[at.y * columns + at.x] += figure_of(creature);
      }
    }
  }

  void choose_slots(const Player& player, const std::uint8_t** sprites) const {
    const auto count = static_cast<std::size_t>(view_.x) * (view_.y - rows_);
    for (std::size_t slot = 0; slot < count; ++slot) {
      const auto amount = static_cast<std::size_t>(slot < items_ ? player.inventory[slot] : 0);
      const std::size_t sprite = std::min(amount, kAmounts - 1) * count + slot;
      sprites[scene_cells() + slot] = &slots_[sprite * 3 * tile_pixels_];
    }
  }

  // Writes three bytes for each pixel, and one more after the last.
  static void pack(const Pixel* from, std::size_t stride, std::size_t count, std::uint8_t* to) {
#pragma GCC unroll 8
    for (std::size_t at = 0; at < count; ++at) std::memcpy(to + 3 * at, from + at * stride, 4);
  }

  void light_tiles(const World& world, double daylight, Easel& easel) const {
    const std::uint8_t** const lit = easel.lit_tiles.data();
    const std::uint8_t** const sprites = easel.sprites.data();
    const std::uint16_t* const tiles = easel.tiles.data();
    const std::size_t cells = scene_cells(), count = tile_pixels_;
    for (std::size_t cell = 0; cell < cells; ++cell) lit[tiles[cell]] = nullptr;
    std::uint8_t* next = easel.lit_bytes.data();
    for (std::size_t cell = 0; cell < cells; ++cell) {
      const std::size_t tile = tiles[cell];
      if (!lit[tile]) {
        kernels_.light_by_day(&by_row_[tile * count], easel.pixels.data(), in_blocks(count),
                              daylight);
        if (world.player.is_asleep) kernels_.close_eyes(easel.pixels.data(), in_blocks(count));
        pack(easel.pixels.data(), 1, count, next);
        lit[tile] = next, next += 3 * count;
      }
      sprites[cell] = lit[tile];
    }
  }

  static void copy_blocks(void* to, const void* from, std::size_t bytes) {
    std::size_t done = 0;
    do {
      std::memcpy(static_cast<char*>(to) + done, static_cast<const char*>(from) + done, kSlack);
    } while ((done += kSlack) < bytes);
  }

  // Goes from left to right and from the top down, so what a block spills is painted over.
  void copy_rows(const std::uint8_t* const* sprites, int first, int end, Canvas canvas) const {
    const std::size_t run = run_bytes_, columns = view_.x, lines = unit_.y;
    std::uint8_t* line = canvas.corner + first * lines * canvas.pitch;
    for (int index = first; index < end; ++index) {
      const std::uint8_t* const* const row = sprites + index * columns;
      for (std::size_t offset = 0; offset < lines * run; offset += run, line += canvas.pitch) {
        if (run > kSlack) {
          for (std::size_t at = 0; at < columns; ++at)
            copy_blocks(line + at * run, row[at] + offset, run);
          continue;
        }
#pragma GCC unroll 3
        for (std::size_t at = 0; at < columns; ++at)
          std::memcpy(line + at * run, row[at] + offset, kSlack);
      }
    }
  }

  // The package draws its noise column by column, so the scene is lit in that order.
  void paint_night(const World& world, double daylight, Draws& draws, Easel& easel,
                   Canvas canvas) const {
    const std::size_t columns = view_.x, rows = rows_, wide = unit_.x, tall = unit_.y;
    const std::size_t height = rows * tall, tile_pixels = tile_pixels_;
    Pixel* const pixels = easel.pixels.data();
    const Pixel* const atlas = by_column_.data();
    const std::uint16_t* const tiles = easel.tiles.data();
    Pixel* next = pixels;
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t offset = 0; offset < tile_pixels; offset += tall) {
        for (std::size_t row = 0; row < rows; ++row, next += tall) {
          const Pixel* const tile = atlas + tiles[row * columns + column] * tile_pixels;
          copy_blocks(next, tile + offset, tall * sizeof(Pixel));
        }
      }
    }
    kernels_.take_words(draws, easel.words.data(), words_of_a_night());
    const std::size_t count = in_blocks(scene_pixels());
    kernels_.light_by_night(pixels, easel.words.data(), vignette_.data(), count, daylight);
    if (world.player.is_asleep) kernels_.close_eyes(pixels, count);
    for (std::size_t y = 0; y < height; ++y) {
      pack(pixels + y, height, columns * wide, canvas.corner + y * canvas.pitch);
    }
  }

  void blacken_border(std::uint8_t* picture, Canvas canvas) const {
    const std::size_t painted = view_.x * run_bytes_, gap = canvas.pitch - painted;
    std::fill(picture, canvas.corner, 0);
    std::uint8_t* after = canvas.corner + painted;
    for (int lines = view_.y * unit_.y; lines > 1; --lines, after += canvas.pitch) {
      for (std::size_t at = 0; at < gap; at += 3) std::memset(after + at, 0, 3);
    }
    std::fill(after, canvas.end, 0);
  }

  const Kernels& kernels_;
  // In pixels, but for the view, which is in cells. Its first `rows_` show the world.
  Spot size_, view_, unit_, border_;
  int rows_;
  std::size_t items_, tile_pixels_, run_bytes_, tile_count_;
  std::vector<Pixel> by_row_, by_column_;
  std::vector<std::uint8_t> slots_;
  std::vector<double> vignette_;
};

}  // namespace envbatch::crafter
