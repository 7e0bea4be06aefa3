/* MountainCar-v0 as a plugin, to compare with Gymnasium's numbers and with the built-in's speed. */
#include <envbatch_plugin.h>
#include <math.h>

typedef struct {
  double position, velocity;
} Car;

static double clip(double value, double low, double high) {
  return value < low ? low : value > high ? high : value;
}

static const char* describe(const double* parameters, envbatch_description* description) {
  static const double LOWS[] = {-1.2, -0.07}, HIGHS[] = {0.6, 0.07};
  (void)parameters;
  description->observation =
      (envbatch_space){.ndim = 1, .shape = {2}, .lows = LOWS, .highs = HIGHS};
  description->action.choices = 3;
  description->state_bytes = sizeof(Car);
  description->step_nanoseconds = 20;
  return NULL;
}

static const char* reset(const envbatch_batch* batch, size_t begin, size_t end) {
  for (size_t env = begin; env < end; ++env) {
    ((Car*)batch->states)[env] = (Car){envbatch_uniform(batch->randoms + env, -0.6, -0.4), 0};
  }
  return NULL;
}

static const char* step(const envbatch_batch* batch, size_t begin, size_t end) {
  for (size_t env = begin; env < end; ++env) {
    Car* car = (Car*)batch->states + env;
    const double push = (((const int32_t*)batch->actions)[env] - 1) * 0.001;
    car->velocity = clip(car->velocity + (push + cos(3 * car->position) * -0.0025), -0.07, 0.07);
    car->position = clip(car->position + car->velocity, -1.2, 0.6);
    if (car->position == -1.2 && car->velocity < 0) car->velocity = 0;
    batch->rewards[env] = -1;
    batch->terminated[env] = car->position >= 0.5 && car->velocity >= batch->parameters[0];
  }
  return NULL;
}

static const char* observe(const envbatch_batch* batch, size_t begin, size_t end) {
  for (size_t number = 2 * begin; number < 2 * end; ++number) {
    ((float*)batch->observations)[number] = ((const double*)batch->states)[number];
  }
  return NULL;
}

static const envbatch_parameter PARAMETERS[] = {{"goal_velocity", 0}, {NULL, 0}};

const envbatch_plugin envbatch_env = {
    .version = ENVBATCH_PLUGIN_VERSION,
    .name = "mountain car",
    .parameters = PARAMETERS,
    .describe = describe,
    .reset = reset,
    .step = step,
    .observe = observe,
};
