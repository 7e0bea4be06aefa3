/* A walker on a line of five posts, with a Dict observation that has text in it. */
#include <string.h>

#include "envbatch_plugin.h"

enum { SIGN_BYTES = 8 };

static const envbatch_entry entries[] = {
    {.name = "where/post", .space = {.choices = 5}},
    {.name = "sign", .text_bytes = SIGN_BYTES},
    {.name = "where/view", .space = {.dtype = ENVBATCH_UINT8, .ndim = 1, .shape = {5}, .high = 1}},
    {.name = NULL},
};

static const char* describe(const double* parameters, envbatch_description* description) {
  (void)parameters;
  description->entries = entries;
  description->action.choices = 2;
  description->state_bytes = 1;
  description->step_nanoseconds = 10;
  return NULL;
}

static const char* reset(const envbatch_batch* batch, size_t begin, size_t end) {
  uint8_t* posts = batch->states;
  for (size_t env = begin; env < end; ++env) posts[env] = envbatch_integer(&batch->randoms[env], 4);
  return NULL;
}

static const char* step(const envbatch_batch* batch, size_t begin, size_t end) {
  uint8_t* posts = batch->states;
  for (size_t env = begin; env < end; ++env) {
    posts[env] = (posts[env] + ((const int32_t*)batch->actions)[env]) % 5;
    batch->rewards[env] = batch->terminated[env] = posts[env] == 4;
  }
  return NULL;
}

static const char* observe(const envbatch_batch* batch, size_t begin, size_t end) {
  for (size_t env = begin; env < end; ++env) {
    const uint8_t post = ((const uint8_t*)batch->states)[env];
    char* sign = (char*)batch->entries[1] + env * SIGN_BYTES;
    ((int64_t*)batch->entries[0])[env] = post;
    memcpy(sign, post == 4 ? "the end!" : "go on\0\0", SIGN_BYTES);
    for (size_t each = 0; each < 5; ++each) {
      ((uint8_t*)batch->entries[2])[env * 5 + each] = each == post;
    }
    batch->infos[0][env] = 4 - post;
  }
  return NULL;
}

static const char* const info_names[] = {"posts/left", NULL};

const envbatch_plugin envbatch_env = {
    .version = ENVBATCH_PLUGIN_VERSION,
    .name = "signpost",
    .info_names = info_names,
    .describe = describe,
    .reset = reset,
    .step = step,
    .observe = observe,
};
