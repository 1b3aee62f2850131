// A game for any number of seats. Each tick adds the first byte of a seat's command to its score.
// The options are the number of ticks.

#include <stdint.h>

#define EXPORT(name) __attribute__((export_name(#name)))

static struct {
  uint32_t seats, ticks_left, scores[16];
} state, slots[2049];
static uint8_t io[1 << 16];
static uint32_t io_len;

static uint32_t put(uint32_t at, const char *text) {
  while (*text) io[at++] = *text++;
  return at;
}

static uint32_t put_number(uint32_t at, uint32_t number) {
  if (number >= 10) at = put_number(at, number / 10);
  io[at] = '0' + number % 10;
  return at + 1;
}

EXPORT(abi_version) uint32_t abi_version(void) { return 2; }

EXPORT(buffer) uint8_t *buffer(uint32_t len) {
  io_len = len;
  return io;
}

EXPORT(init) uint32_t init(uint32_t seats, uint32_t tick_micros) {
  (void)tick_micros;
  state = (typeof(state)){.seats = seats};
  for (uint32_t at = 32; at < io_len && io[at] >= '0' && io[at] <= '9'; at++)
    state.ticks_left = 10 * state.ticks_left + io[at] - '0';
  return state.ticks_left ? 0 : put(0, "the options are a number of ticks");
}

EXPORT(step) void step(void) {
  const uint8_t *input = io;
  for (uint32_t seat = 0; seat < state.seats; seat++, input += 2 + input[1])
    if (input[1]) state.scores[seat] += input[2];
  state.ticks_left--;
}

EXPORT(save) void save(uint32_t slot) { slots[slot] = state; }

EXPORT(load) void load(uint32_t slot) { state = slots[slot]; }

EXPORT(hash) uint64_t hash(void) {
  uint64_t hash = state.ticks_left;
  for (uint32_t seat = 0; seat < state.seats; seat++) hash = 1000003 * hash + state.scores[seat];
  return hash;
}

EXPORT(result) uint32_t result(void) {
  if (state.ticks_left) return 0;
  uint32_t at = put(0, "{\"scores\":[");
  for (uint32_t seat = 0; seat < state.seats; seat++)
    at = put_number(put(at, seat ? "," : ""), state.scores[seat]);
  return put(at, "]}");
}

EXPORT(view) uint32_t view(void) { return 0; }
