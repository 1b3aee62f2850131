// Tug of war for two, as a game module in C. A seat pulls in each tick in which its command starts
// with a byte that is not 0, and tires as it does. docs/reference/game-modules.md has the ABI and the command that
// builds this.

#include <stdint.h>

#define EXPORT(name) __attribute__((export_name(#name)))

enum { GOAL = 400, MAX_TICKS = 300, MAX_STRENGTH = 20, MAX_SLOT = 2048 };
enum { PRESENT, AWAY, LEFT };
enum { CIRCLE, BOX };
enum { NO_SEAT = 255 };

// No padding, so that its bytes can be hashed.
typedef struct {
  uint32_t random, tick;
  int32_t rope, strength[2];
} State;

typedef struct {
  uint32_t id;
  uint16_t kind;
  uint8_t shape, seat;
  float x, y, angle, half_width, half_height;
  int32_t value;
} Body;

static State state, slots[MAX_SLOT + 1];

// The most that a host writes is a seed and the longest options.
static union {
  uint8_t bytes[32 + 4096];
  Body bodies[4];
} io;
static uint32_t io_len;

static uint32_t fnv(const void *bytes, uint32_t len) {
  uint32_t hash = 2166136261;
  while (len--) hash = (hash ^ *(const uint8_t *)bytes++) * 16777619;
  return hash;
}

static uint32_t answer(const char *text) {
  uint32_t len = 0;
  for (; text[len]; len++) io.bytes[len] = text[len];
  return len;
}

EXPORT(abi_version) uint32_t abi_version(void) { return 1; }

EXPORT(buffer) uint8_t *buffer(uint32_t len) {
  io_len = len;
  return io.bytes;
}

EXPORT(init) uint32_t init(uint32_t seats, uint32_t tick_micros) {
  (void)tick_micros;
  if (seats != 2) return answer("tug of war is for two players");
  if (io_len > 32) return answer("tug of war has no options");
  state = (State){.random = fnv(io.bytes, 32), .strength = {MAX_STRENGTH, MAX_STRENGTH}};
  return 0;
}

EXPORT(step) void step(void) {
  const uint8_t *input = io.bytes;
  for (int seat = 0; seat < 2; seat++) {
    uint8_t presence = input[0], len = input[1];
    int32_t *strength = &state.strength[seat];
    if (presence == LEFT) {
      state.rope = seat ? -GOAL : GOAL;
    } else if (len > 0 && input[2]) {
      state.random = state.random * 1664525 + 1013904223;
      state.rope += (seat ? 1 : -1) * (*strength / 2 + (int32_t)(state.random >> 31));
      if (*strength > 0) --*strength;
    } else if (*strength < MAX_STRENGTH) {
      ++*strength;
    }
    input += 2 + len;
  }
  state.tick++;
}

EXPORT(save) void save(uint32_t slot) { slots[slot] = state; }

EXPORT(load) void load(uint32_t slot) { state = slots[slot]; }

EXPORT(hash) uint64_t hash(void) { return fnv(&state, sizeof state); }

EXPORT(result) uint32_t result(void) {
  if (state.tick < MAX_TICKS && state.rope > -GOAL && state.rope < GOAL) return 0;
  if (state.rope == 0) return answer("{\"winners\":[]}");
  return answer(state.rope < 0 ? "{\"winners\":[0]}" : "{\"winners\":[1]}");
}

EXPORT(view) uint32_t view(void) {
  float x = state.rope;
  io.bodies[0] = (Body){0, 0, BOX, NO_SEAT, 0, 0, 0, GOAL, 150, MAX_TICKS - state.tick};
  io.bodies[1] = (Body){1, 1, BOX, NO_SEAT, x, 0, 0, 120, 4, 0};
  io.bodies[2] = (Body){2, 2, CIRCLE, 0, x - 120, 0, 0, 40, 40, state.strength[0]};
  io.bodies[3] = (Body){3, 2, CIRCLE, 1, x + 120, 0, 0, 40, 40, state.strength[1]};
  return sizeof io.bodies;
}
