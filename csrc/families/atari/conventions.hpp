// The libraries that preprocess Atari games agree on the recipe and differ in every detail. These
// are the details that no argument sets, with a row for each library.
#pragma once

#include "transforms/grey.hpp"

namespace envbatch::ENVBATCH_ISA::atari {

enum class Seeding {
  kHashed,  // SeedSequence gives one word for NumPy's generator and one for the game
  kPlain,   // the seed goes to the game, and to a Mersenne Twister that counts the no-ops
  kDrawn,   // the seed goes to NumPy's generator, whose first draw seeds the game
};

// How many no-ops start a game, for a `noop_max` of n.
enum class Noops {
  kBelowMax,    // 0 to n - 1 frames, of which the fire frame is one
  kUpToMax,     // 1 to n frames, of which the fire frame is one
  kOneOrMore,   // 1 to n frames
  kZeroOrMore,  // 0 to n frames
  kWholeSteps,  // 1 to n steps
};

enum class Fire {
  kBeforeNoops,  // one frame
  kAfterNoops,   // one frame
  kTwoFrames,    // actions 1 and 2, after the no-ops
  kTwoSteps,     // the same in whole steps, with a no-op step first after a lost life
};

// What a step shows if the episode ends before all its frames are played.
enum class LastPicture {
  kScreen,      // the screen; the step runs on, though the game stands still
  kUnseen,      // the last picture, brightened by any screen taken before the frame that ended it
  kOldScreens,  // the two screens that were taken last, in this step or not
  kUnpooled,    // the one screen that was taken, or else the last picture
};

enum class Order { kGreyPoolResize, kPoolGreyResize, kGreyResizePool, kPoolResizeGrey };

enum class Cap {
  kWholeGame,   // the frames of the no-ops and of the game's menu count
  kAgentsPlay,  // only the agent's steps count
};

// When a fall in lives ends an episode.
enum class LifeLoss {
  kAfterStep,    // if lives remain
  kAtOnce,       // if lives remain, in the middle of a step
  kAtOnceToZero  // even if none remain and the game has yet to end
};

// What is reported if an episode terminates in the step that reaches the cap.
enum class Tie { kBoth, kTerminated, kTruncated };

struct Conventions {
  Seeding seeding = Seeding::kHashed;
  Noops noops = Noops::kOneOrMore;
  Fire fire = Fire::kAfterNoops;
  LastPicture last_picture = LastPicture::kScreen;
  Order order = Order::kGreyPoolResize;
  GreyFormula grey = GreyFormula::kAle;
  Cap cap = Cap::kWholeGame;
  LifeLoss life_loss = LifeLoss::kAfterStep;
  Tie tie = Tie::kBoth;
  int most_rows = 256;                    // the rest of a taller screen is cut off
  bool noops_each_life = false;           // and the frame stack runs on from one life to the next
  bool starts_with_both_screens = false;  // old screens do not outlast a reset
  bool checks_next_life = true;  // whether the game ended in the no-op step after a lost life
  bool narrow_infos = false;     // int32, not int64
};

// In the order of the presets in Python.
enum class Library { kRaw, kAle, kGymnasium, kDeepMind, kRllib, kDreamer, kEnvPool };

constexpr Conventions conventions_of(Library library) {
  Conventions is;
  switch (library) {
    case Library::kRaw: break;
    case Library::kAle:
      is.seeding = Seeding::kPlain;
      is.noops = Noops::kBelowMax;
      is.fire = Fire::kBeforeNoops;
      is.last_picture = LastPicture::kUnseen;
      is.cap = Cap::kAgentsPlay;
      is.life_loss = LifeLoss::kAtOnce;
      is.tie = Tie::kTerminated;
      is.narrow_infos = true;
      break;
    case Library::kGymnasium:
      is.last_picture = LastPicture::kUnseen;
      is.life_loss = LifeLoss::kAtOnceToZero;
      break;
    case Library::kDeepMind:
      is.fire = Fire::kTwoSteps;
      is.last_picture = LastPicture::kOldScreens;
      is.order = Order::kPoolGreyResize;
      is.grey = GreyFormula::kOpenCv;
      break;
    case Library::kRllib:
      is.noops = Noops::kWholeSteps;
      is.checks_next_life = false;
      is.fire = Fire::kTwoSteps;
      is.last_picture = LastPicture::kOldScreens;
      is.order = Order::kGreyResizePool;
      is.grey = GreyFormula::kOpenCv;
      break;
    case Library::kDreamer:
      is.seeding = Seeding::kDrawn;
      is.noops = Noops::kZeroOrMore;
      is.fire = Fire::kTwoFrames;
      is.last_picture = LastPicture::kOldScreens;
      is.order = Order::kPoolResizeGrey;
      is.grey = GreyFormula::kTruncated;
      is.starts_with_both_screens = true;
      is.cap = Cap::kAgentsPlay;
      is.life_loss = LifeLoss::kAtOnce;
      break;
    case Library::kEnvPool:
      is.seeding = Seeding::kPlain;
      is.noops = Noops::kUpToMax;
      is.last_picture = LastPicture::kUnpooled;
      is.cap = Cap::kAgentsPlay;
      is.tie = Tie::kTruncated;
      is.most_rows = 210;
      is.noops_each_life = true;
      break;
  }
  return is;
}

}  // namespace envbatch::ENVBATCH_ISA::atari
