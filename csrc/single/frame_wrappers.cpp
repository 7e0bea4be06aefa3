// Wrappers that stack, skip, resize and grey observations.
#include <algorithm>
#include <cstring>

#include "single/wrappers.hpp"

namespace envbatch::single {
namespace {

constexpr double kPixelNanoseconds = 0.3;
// So that no side is too long for the resizer.
constexpr std::size_t kMostPictureBytes = ImageResizer::kMostSide;

// Its second array is a ring of frames, and its third the padding.
class FrameStack final : public Layer {
 public:
  explicit FrameStack(const Parts& parts)
      : Layer(parts.inner),
        its_(parts.numbers<Numbers>()),
        frame_bytes_(form_.bytes()),
        ring_(static_cast<std::byte*>(parts.arrays.at(1).data)),
        padding_(static_cast<std::byte*>(parts.arrays.at(2).data)) {
    const Form frame{form_.type, form_.shape};
    const Form& ring = parts.arrays[1].form;
    depth_ = ring.shape.at(0);
    form_.shape.insert(form_.shape.begin(), depth_);
    const bool has_parts = std::exchange(form_.look, Form::kArray) >= Form::kTuple;
    require_that(!has_parts && ring == form_ && parts.arrays[2].form == frame && depth_ > 0,
                 "the observations below it are not of their space's dtype and shape");
  }

  Outcome step(const Action& action, bool) override {
    const Outcome outcome = inner().step(action, true);
    inner().observe(frame(0));
    its_.oldest = (oldest() + 1) % depth_;
    return outcome;
  }

  void reset() override {
    inner().reset();
    inner().observe(frame(depth_ - 1));
    if (its_.pads_with_first) std::memcpy(padding_, frame(depth_ - 1), frame_bytes_);
    for (std::size_t index = 0; index + 1 < depth_; ++index) {
      std::memcpy(frame(index), padding_, frame_bytes_);
    }
  }

  void observe(void* out) override {
    const std::size_t wrapped = oldest() * frame_bytes_, first = depth_ * frame_bytes_ - wrapped;
    std::memcpy(out, ring_ + wrapped, first);
    std::memcpy(static_cast<std::byte*>(out) + first, ring_, wrapped);
  }

 private:
  std::size_t oldest() const { return static_cast<std::size_t>(its_.oldest) % depth_; }
  std::byte* frame(std::size_t index) { return ring_ + (oldest() + index) % depth_ * frame_bytes_; }

  struct Numbers {
    double pads_with_first, oldest;
  };
  Numbers& its_;
  const std::size_t frame_bytes_;
  std::byte *const ring_, *const padding_;
  std::size_t depth_;
};

// Its second array has the observations of the last two frames, which an early end leaves stale.
class MaxAndSkip final : public Repeater {
 public:
  explicit MaxAndSkip(const Parts& parts)
      : Repeater(parts), its_(parts.numbers<Numbers>()), kept_(parts.arrays.at(1).data) {
    Form both = form_;
    both.shape.insert(both.shape.begin(), 2);
    require_that(parts.arrays[1].form == both && !form_.shape.empty(),
                 "the observations below it are not of their space's dtype and shape");
    with_type(form_, [](auto) {});
  }

  Outcome step(const Action& action, bool) override {
    Outcome outcome;
    double total = 0;
    for (auto left = static_cast<std::int64_t>(its_.skip) - 1; left >= 0; --left) {
      outcome = inner().step(action, left < 2);
      if (left < 2) inner().observe(static_cast<std::byte*>(kept_) + (1 - left) * form_.bytes());
      total += outcome.reward.value;
      if (outcome.is_last()) break;
    }
    outcome.reward = {total};
    has_stepped_ = true;
    return outcome;
  }

  void reset() override {
    inner().reset();
    has_stepped_ = false;
  }

  void observe(void* out) override {
    if (!has_stepped_) return inner().observe(out);
    with_type(form_, [&](auto* type) {
      using T = std::remove_pointer_t<decltype(type)>;
      const std::size_t count = form_.count();
      const T* const first = static_cast<T*>(kept_);
      std::transform(first, first + count, first + count, static_cast<T*>(out),
                     [](T one, T other) { return one > other || one != one ? one : other; });
    });
  }

  double nanoseconds() const override { return its_.skip * Layer::nanoseconds(); }

 private:
  struct Numbers {
    double skip;
  };
  const Numbers& its_;
  void* const kept_;
  bool has_stepped_ = false;
};

void require_picture(const Form& form, bool in_colour) {
  const std::size_t axes = form.shape.size();
  require_that(form.holds<std::uint8_t>() && form.count() > 0 &&
                   form.count() <= kMostPictureBytes &&
                   (in_colour ? axes == 3 && form.shape[2] == 3 : axes == 2 || axes == 3),
               "the observations below it are not pictures");
}

// Both of these give pictures in the shape of their second array.
class Resize final : public Layer {
 public:
  explicit Resize(const Parts& parts) : Layer(parts.inner) {
    const Form from = std::exchange(form_, parts.arrays.at(1).form);
    require_picture(from, false);
    require_picture(form_, false);
    const ImageSizes sizes{from.shape[0], from.shape[1], channels(from), form_.shape[0],
                           form_.shape[1]};
    require_that(channels(form_) == sizes.channels, "it changes the number of channels");
    resizer_ = parts.kernels.make_resizer(sizes);
  }

  void observe(void* out) override {
    resizer_->resize(Seen(inner()).as(), 1, static_cast<std::uint8_t*>(out));
  }
  double nanoseconds() const override {
    return Layer::nanoseconds() + kPixelNanoseconds * inner().form().count();
  }

 private:
  static std::size_t channels(const Form& form) {
    return form.shape.size() > 2 ? form.shape[2] : 1;
  }

  std::unique_ptr<ImageResizer> resizer_;
};

// OpenCV's grey is resized afterwards, and Gymnasium's keeps its size.
class Grey final : public Layer {
 public:
  Grey(const Parts& parts, bool is_opencvs)
      : Layer(parts.inner),
        to_grey_(is_opencvs ? parts.kernels.to_opencv_grey : parts.kernels.to_grey) {
    const Form from = std::exchange(form_, parts.arrays.at(1).form);
    require_picture(from, true);
    require_picture(form_, false);
    pixels_ = from.shape[0] * from.shape[1];
    require_that(form_.count() == (is_opencvs ? form_.shape[0] * form_.shape[1] : pixels_),
                 "the observations below it are not of their space's shape");
    if (!is_opencvs) return;
    resizer_ = parts.kernels.make_resizer(
        {from.shape[0], from.shape[1], 1, form_.shape[0], form_.shape[1]});
  }

  void observe(void* out) override {
    const Seen colours(inner());
    if (!resizer_) return to_grey_(colours.as(), pixels_, static_cast<std::uint8_t*>(out));
    const Scratch greys(pixels_);
    to_grey_(colours.as(), pixels_, greys.as());
    resizer_->resize(greys.as(), 1, static_cast<std::uint8_t*>(out));
  }
  double nanoseconds() const override { return Layer::nanoseconds() + kPixelNanoseconds * pixels_; }

 private:
  const decltype(Kernels::to_grey) to_grey_;
  std::size_t pixels_;
  std::unique_ptr<ImageResizer> resizer_;
};

}  // namespace

std::shared_ptr<Layer> make_frame_wrapper(const std::string& kind, const Parts& parts) {
  if (kind == "frame_stack") return std::make_shared<FrameStack>(parts);
  if (kind == "max_and_skip") return std::make_shared<MaxAndSkip>(parts);
  if (kind == "resize") return std::make_shared<Resize>(parts);
  if (kind == "grey") return std::make_shared<Grey>(parts, false);
  if (kind == "warp") return std::make_shared<Grey>(parts, true);
  return nullptr;
}

}  // namespace envbatch::single
