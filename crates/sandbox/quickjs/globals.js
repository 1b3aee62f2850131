// What a game finds outside itself. Whatever would differ between players ends the game when it is
// called. It can still be read, since libraries keep such functions that they never call.
// This script's value is a function, which globals.c calls.

({ fail, isDrawing, watch, utf8Of }) => {
  const define = (owner, name, value) =>
    Object.defineProperty(owner, name, { value, writable: true, configurable: true });
  const refuse = (call, advice) => fail(`${call}() differs between players: ${advice}`);

  /** Stands for a function, a class or a namespace, and for all that is in it. */
  const forbidden = (name, advice) =>
    new Proxy(function () {}, {
      apply: () => refuse(name, advice),
      construct: () => refuse(`new ${name}`, advice),
      // `instanceof` asks for these two, and is false for every player.
      get: (target, key) =>
        key === 'prototype' || key === Symbol.hasInstance
          ? target[key]
          : key === 'bind'
            ? () => forbidden(name, advice)
            : forbidden(typeof key === 'string' ? `${name}.${key}` : name, advice),
    });

  const USE_RANDOM = 'use the `random` that the game is given';
  const GLOBALS = {
    'count ticks':
      'performance setTimeout setInterval setImmediate requestAnimationFrame requestIdleCallback queueMicrotask',
    [USE_RANDOM]: 'crypto',
    'keep the object in the state, and remove it in a step': 'WeakRef FinalizationRegistry',
    'a game has one thread, so use an ArrayBuffer': 'Atomics SharedArrayBuffer',
    'format text in the page': 'Intl',
  };
  for (const [advice, names] of Object.entries(GLOBALS))
    for (const name of names.split(' ')) define(globalThis, name, forbidden(name, advice));

  define(Math, 'random', () => refuse('Math.random', USE_RANDOM));

  // A view may use these, since what is only drawn may differ.
  const INEXACT =
    'sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp expm1 log log2 log10 log1p pow hypot cbrt';
  for (const name of INEXACT.split(' ')) {
    const inexact = Math[name];
    define(Math, name, (...args) =>
      isDrawing() ? inexact(...args) : refuse(`Math.${name}`, "use `math` from 'tickseal/match'"),
    );
  }

  // Each engine cuts off in its own way the digits that are not exact.
  const digitsOf = Number.prototype.toString;
  define(Number.prototype, 'toString', function (radix = 10) {
    const digits = digitsOf.call(this, radix);
    const base = radix | 0;
    const isExact = base === 10 || (base & (base - 1)) === 0 || Number.isSafeInteger(+this) || !Number.isFinite(+this);
    if (isExact || isDrawing()) return digits;
    fail(`toString(${base}) of a fraction differs between players: use a whole number below 2 ** 53`);
  });

  // Arrays and other objects only pass `toLocaleString` on.
  for (const [type, names, advice] of [
    [String, 'localeCompare', 'compare with <'],
    [String, 'toLocaleLowerCase toLocaleUpperCase', 'use toLowerCase() or toUpperCase()'],
    [Number, 'toLocaleString', 'format text in the page'],
    [BigInt, 'toLocaleString', 'format text in the page'],
    [Date, 'toLocaleString toLocaleDateString toLocaleTimeString', 'use toISOString()'],
  ])
    for (const name of names.split(' ')) define(type.prototype, name, () => refuse(name, advice));

  // The SDK's `withWatch` calls this.
  define(globalThis, '__ticksealWatch', watch);

  const CONSOLE =
    'assert clear count countReset debug dir dirxml error group groupCollapsed groupEnd info log profile profileEnd table time timeEnd timeLog timeStamp trace warn';
  define(globalThis, 'console', Object.fromEntries(CONSOLE.split(' ').map((name) => [name, () => {}])));

  class TextEncoder {
    get encoding() {
      return 'utf-8';
    }

    encode(text = '') {
      return utf8Of(`${text}`.toWellFormed());
    }

    encodeInto(text, into) {
      let [read, written] = [0, 0];
      for (const character of `${text}`) {
        const bytes = this.encode(character);
        if (written + bytes.length > into.length) break;
        into.set(bytes, written);
        read += character.length;
        written += bytes.length;
      }
      return { read, written };
    }
  }

  /** A player can send any bytes, so bad ones are replaced as in https://encoding.spec.whatwg.org/#utf-8-decoder. */
  class TextDecoder {
    constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
      Object.assign(this, { encoding: /^utf-?8$/i.test(label) ? 'utf-8' : label, fatal, ignoreBOM });
    }

    decode(input = new ArrayBuffer(0), { stream } = {}) {
      if (this.encoding !== 'utf-8') fail('the server has a TextDecoder only for UTF-8');
      if (stream) fail("the server's TextDecoder takes no stream: decode the whole text at once");
      const bytes = ArrayBuffer.isView(input)
        ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
        : new Uint8Array(input);
      let text = '';
      for (let at = 0; at < bytes.length;) {
        const first = bytes[at++];
        let needed = first < 0x80 ? 0 : first < 0xc2 || first > 0xf4 ? -1 : first < 0xe0 ? 1 : first < 0xf0 ? 2 : 3;
        let point = needed > 0 ? first & (0x3f >> needed) : first;
        let lower = first === 0xe0 ? 0xa0 : first === 0xf0 ? 0x90 : 0x80;
        let upper = first === 0xed ? 0x9f : first === 0xf4 ? 0x8f : 0xbf;
        for (; needed > 0 && bytes[at] >= lower && bytes[at] <= upper; needed--, lower = 0x80, upper = 0xbf)
          point = (point << 6) | (bytes[at++] & 0x3f);
        if (needed !== 0 && this.fatal) throw new TypeError('the bytes are not UTF-8');
        text += String.fromCodePoint(needed === 0 ? point : 0xfffd);
      }
      return !this.ignoreBOM && text[0] === '\ufeff' ? text.slice(1) : text;
    }
  }

  define(globalThis, 'TextEncoder', TextEncoder);
  define(globalThis, 'TextDecoder', TextDecoder);
};
