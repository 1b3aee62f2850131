// A game that ends after 40 ticks, unless its options make it misbehave at tick 20: "loop", "trap"
// or "eat", which takes all the memory there is. With "never" it does not end.

#include <stdint.h>

#define EXPORT(name) __attribute__((export_name(#name)))

static uint32_t io[2048], tick, slots[2049], option_len;
static char vice;

EXPORT(abi_version) int abi_version(void) { return 1; }
EXPORT(buffer) void *buffer(uint32_t len) { return option_len = len - 32, io; }
EXPORT(init) int init(int seats, int tick_micros) { return vice = option_len ? io[8] : 0, tick = 0; }
EXPORT(save) void save(int slot) { slots[slot] = tick; }
EXPORT(load) void load(int slot) { tick = slots[slot]; }
EXPORT(hash) uint64_t hash(void) { return tick; }
EXPORT(result) int result(void) { return io[0] = '!', tick >= 40 && vice != 'n'; }

EXPORT(view) int view(void) {
  for (int word = 0; word < 8; word++) io[word] = 0;
  io[5] = 0x3f800000;
  io[7] = tick;
  return 32;
}

EXPORT(step) void step(void) {
  if (++tick != 20) return;
  if (vice == 't') __builtin_trap();
  while (vice == 'l') *(volatile uint32_t *)io += 1;
  while (vice == 'e') __builtin_wasm_memory_grow(0, 100);
}
