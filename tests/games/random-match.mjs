// Plays a bundle with seeded commands. It imports nothing, so that any JavaScript engine can run it.

const HASH_EVERY = 60;
const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');

/** Gives the lines of a plain log, which claims the state once a second and at the end. */
export function playRandomMatch({ id, commandBytes = 1, createEngine }, { options, seats, seed }) {
  let bits = seed;
  const nextByte = () => (bits = (Math.imul(bits, 1_664_525) + 1_013_904_223) | 0) >>> 24;
  const nextBytes = (length) => Array.from({ length }, nextByte);
  const [engine, gameSeed, tickMicros] = [createEngine(), nextBytes(32), 16_667];
  engine.write(Uint8Array.of(...gameSeed, ...new TextEncoder().encode(options)));
  engine.init(seats, tickMicros);
  const lines = [{ log: { format: 1, module: id, options, seats, seed: hex(gameSeed), tickMicros } }];
  let commands = Array(seats).fill([]);
  for (let tick = 1, result = null; result === null; tick++) {
    commands = commands.map((held) => (nextByte() < 16 ? nextBytes(commandBytes) : held));
    engine.write(Uint8Array.from(commands.flatMap((command) => [0, command.length, ...command])));
    engine.step();
    lines.push({ seal: { inputs: commands.map(hex), tick } });
    if (engine.result()) result = new TextDecoder().decode(engine.read());
    if (result !== null || tick % HASH_EVERY === 0)
      lines.push({ claim: { result, state: engine.hash().toString(16).padStart(16, '0'), tick } });
  }
  return lines;
}
