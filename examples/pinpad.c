/* PinPad, after the memory task of DreamerV3 (Hafner and others, 2023): walk over coloured pads in
 * the right order, seeing only a picture. The bottom of the picture shows the last pads visited.
 *
 *   cc -O2 -shared -fPIC -I"$(python -c 'import envbatch; print(envbatch.get_include())')" \
 *     pinpad.c -o pinpad.so
 */
#include <envbatch_plugin.h>
#include <string.h>

enum { COLUMNS = 16, ROWS = 14, CELL = 4, SIDE = 64, MOST_PADS = 8, PAD_SIDE = 3, PAUSE = 10 };
enum { PADS, PRIZE }; /* the parameters */

typedef struct {
  uint8_t x, y;
  uint8_t pause;              /* steps left of the celebration after a success */
  uint8_t visited[MOST_PADS]; /* the last pads, counted from 1, oldest first; 0 for none */
} State;

/* The top left cell of each pad, in the order to visit them. */
static const uint8_t CORNERS[MOST_PADS][2] = {{1, 1}, {12, 10}, {12, 1}, {1, 10},
                                              {6, 1}, {6, 10},  {1, 5},  {12, 5}};
static const uint8_t COLOURS[MOST_PADS][3] = {{230, 25, 25},  {25, 180, 60},  {30, 80, 230},
                                              {245, 220, 20}, {220, 40, 220}, {30, 220, 220},
                                              {245, 130, 30}, {110, 40, 150}};
static const uint8_t WALL[3] = {170, 170, 170}, FLOOR[3] = {255, 255, 255},
                     CHEER[3] = {210, 255, 210}, PLAYER[3] = {0, 0, 0};

static bool is_inside(int x, int y) { return x > 0 && x < COLUMNS - 1 && y > 0 && y < ROWS - 1; }

/* Counted from 1, and 0 for the floor. */
static int pad_at(int x, int y, int pads) {
  for (int pad = 0; pad < pads; ++pad) {
    const unsigned across = x - CORNERS[pad][0], down = y - CORNERS[pad][1];
    if (across < PAD_SIDE && down < PAD_SIDE) return pad + 1;
  }
  return 0;
}

static void start_round(State* state, envbatch_random* random, int pads) {
  memset(state, 0, sizeof *state);
  do {
    state->x = 1 + envbatch_integer(random, COLUMNS - 2);
    state->y = 1 + envbatch_integer(random, ROWS - 2);
  } while (pad_at(state->x, state->y, pads));
}

/* Notes a pad, and says whether it completes the order. */
static bool visit(State* state, int pad, int pads) {
  if (pad == 0 || pad == state->visited[pads - 1]) return false;
  memmove(state->visited, state->visited + 1, pads - 1);
  state->visited[pads - 1] = pad;
  for (int place = 0; place < pads; ++place) {
    if (state->visited[place] != place + 1) return false;
  }
  return true;
}

static const char* describe(const double* parameters, envbatch_description* description) {
  const double pads = parameters[PADS];
  if (!(pads >= 3 && pads <= MOST_PADS) || pads != (int)pads) return "pads must be from 3 to 8";
  description->observation =
      (envbatch_space){.dtype = ENVBATCH_UINT8, .ndim = 3, .shape = {SIDE, SIDE, 3}, .high = 255};
  description->action.choices = 5; /* stay, down, up, right, left */
  description->state_bytes = sizeof(State);
  description->step_nanoseconds = 3000;
  return NULL;
}

static const char* reset(const envbatch_batch* batch, size_t begin, size_t end) {
  for (size_t env = begin; env < end; ++env) {
    start_round((State*)batch->states + env, batch->randoms + env, batch->parameters[PADS]);
  }
  return NULL;
}

static const char* step(const envbatch_batch* batch, size_t begin, size_t end) {
  static const int MOVES[5][2] = {{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}};
  const int pads = batch->parameters[PADS];
  for (size_t env = begin; env < end; ++env) {
    State* state = (State*)batch->states + env;
    if (state->pause > 0) {
      if (--state->pause == 0) start_round(state, batch->randoms + env, pads);
      continue;
    }
    const int* move = MOVES[((const int32_t*)batch->actions)[env]];
    if (is_inside(state->x + move[0], state->y + move[1])) {
      state->x += move[0];
      state->y += move[1];
    }
    if (visit(state, pad_at(state->x, state->y, pads), pads)) {
      batch->rewards[env] = batch->parameters[PRIZE];
      state->pause = PAUSE;
    }
  }
  return NULL;
}

static const uint8_t* colour_at(const State* state, int x, int y, int pads) {
  if (y == ROWS && x % 2 == 0 && x / 2 < pads && state->visited[x / 2]) {
    return COLOURS[state->visited[x / 2] - 1];
  }
  if (!is_inside(x, y)) return WALL;
  if (x == state->x && y == state->y) return PLAYER;
  const int pad = pad_at(x, y, pads);
  return pad ? COLOURS[pad - 1] : state->pause ? CHEER : FLOOR;
}

static const char* observe(const envbatch_batch* batch, size_t begin, size_t end) {
  typedef uint8_t Picture[SIDE][SIDE][3];
  const int pads = batch->parameters[PADS];
  for (size_t env = begin; env < end; ++env) {
    const State* state = (const State*)batch->states + env;
    Picture* picture = (Picture*)batch->observations + env;
    for (int top = 0; top < SIDE; top += CELL) {
      for (int left = 0; left < SIDE; left += CELL) {
        const uint8_t* colour = colour_at(state, left / CELL, top / CELL, pads);
        for (int x = left; x < left + CELL; ++x) memcpy((*picture)[top][x], colour, 3);
      }
      for (int y = top + 1; y < top + CELL; ++y) memcpy((*picture)[y], (*picture)[top], SIDE * 3);
    }
    batch->infos[0][env] = state->visited[pads - 1];
  }
  return NULL;
}

static const char* check(const double* parameters, const void* bytes) {
  const State* state = bytes;
  for (int place = 0; place < MOST_PADS; ++place) {
    if (state->visited[place] > parameters[PADS]) return "a visited pad does not exist";
  }
  return is_inside(state->x, state->y) ? NULL : "the player is outside the room";
}

static const envbatch_parameter PARAMETERS[] = {{"pads", 4}, {"prize", 10}, {NULL, 0}};
static const char* const INFO_NAMES[] = {"last_pad", NULL};

const envbatch_plugin envbatch_env = {
    .version = ENVBATCH_PLUGIN_VERSION,
    .name = "pinpad",
    .state_version = 1,
    .parameters = PARAMETERS,
    .info_names = INFO_NAMES,
    .describe = describe,
    .reset = reset,
    .step = step,
    .observe = observe,
    .check = check,
};
