// The conformance set. Each verdict here is read from docs/reference/replay-format.md, not taken from a verifier.

import { constants, gzipSync } from 'node:zlib';
import { toText } from '../../tests/support/by-hand.mjs';
import { ofMixedOrder, ofSmallOrder, unreduced, withSmallR } from './odd-keys.mjs';
import { MODULE, SHARE, Scribe, ZEROS, keyOf, occupant } from '../../tests/support/scribe.mjs';

const [BOTH, SERVER] = [[0, 1], [null]];
const WRONG_STATE = { state: '00'.repeat(8) };
const SCRIPT = { module: 'script:conformance@1' };
const SECRET = { format: 2, mode: 'hosted', rules: { secret: true } };
const LINE_LIMIT = 128 * 1024;

const start = (options) => new Scribe(options);
/** Seat 1 wins every match that has a result. */
const played = (options) => start(options).seal('01 02', 4);
const mesh = (options) => played(options).sign(BOTH).close();
const halfway = (options) => start(options).seal('01 02', 2);
const finish = (scribe) => scribe.seal('01 02', 4).sign(BOTH).close();
const open = (options) => start({ format: 2, ...options }).seal('01 02 left');
const finishOpen = (scribe, inputs = '01 02 left', seats = BOTH) => scribe.seal(inputs, 4).sign(seats).close();
const hosted = () => open({ mode: 'hosted' });
const finishHosted = (scribe) => finishOpen(scribe, '01 02 left', SERVER);
const header = (options) => start(options).text;

const sound = finish(halfway().sign(BOTH)).text;
const lines = sound.split(/(?<=\n)/);
const unclosed = lines.slice(0, -1).join('');
const soundOpen = finishOpen(open()).text;
const withSecondLineOf = (bytes) => lines.with(1, lines[1].padStart(bytes)).join('');
const withRepeat = (text) => text.replace(/(\{"seal".*"tick":[234]\}\}\n)+/, '{"repeat":{"tick":4}}\n');
const gzip = (text) => gzipSync(text, { strategy: constants.Z_FIXED });
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const actions = (scribe, count, value) =>
  Array.from({ length: count }).reduce((scribe, _, index) => scribe.act(0, index + 1, value), scribe);

const anonymous = { seats: [0, 1].map(() => ({ name: '', user: '' })) };
const log = { log: { format: 1, module: MODULE, options: '', seats: 2, seed: '02'.repeat(32), tickMicros: 16_667 } };
const seals = (first, last, inputs = ['01', '02']) =>
  Array.from({ length: last - first + 1 }, (_, index) => ({ seal: { inputs, tick: first + index } }));
const claim = (tick, changes) => ({ claim: { ...start(anonymous).seal('01 02', tick).seen, tick, ...changes } });
const plain = (...lines) => toText([log, ...lines.flat()]);

/** By verdict, or `error` for none: each file's name and its content. */
const CASES = {
  verified: {
    mesh: sound,
    refereed: played({ mode: 'refereed' }).sign(SERVER).close(),
    hosted: played({ mode: 'hosted' }).sign(SERVER).close(),
    gzipped: gzip(sound),
    'gzip-without-its-checksum': gzip(sound).subarray(0, -8),
    'byte-order-mark-crlf-and-blank-lines': `\ufeff${sound.replaceAll('\n', '\r\n\r\n')}`,
    'other-spacing-key-order-and-escapes': sound
      .replace('{"inputs":["01","02"],"tick":1}', '{ "tick": 1, "inputs": ["\\u00301", "02"] }')
      .replace('Å', '\\u00c5'),
    'no-last-line-feed': sound.trimEnd(),
    'line-at-the-limit-with-its-line-feed': gzip(withSecondLineOf(LINE_LIMIT)),
    'checkpoints-at-tick-0': finish(start().sign(BOTH)),
    'hand-over': finish(halfway().term({ number: 1, sealer: 1 })),
    'granted-term': finish(halfway().term({ number: 1000, sealer: 1 })),
    departure: halfway().seal('left 02').sign([0]).seal('left 02').sign([1]).close(),
    'missing-and-away': start().seal('missing 02').seal('away 02', 4).sign(BOTH).close(),
    'small-order-key-that-signs-nothing': played({ mode: 'refereed', keys: [ofSmallOrder] })
      .sign(SERVER)
      .close(),
    'mixed-order-key': mesh({ keys: [ofMixedOrder(keyOf(0), true)] }),
    'format-2': soundOpen,
    repeat: withRepeat(soundOpen),
    admission: finishOpen(open().admit(3, 2), '01 04 01', [0, 1, 2]),
    'seat-taken-again': finishOpen(open().seal('left 02 left').sign([0]).admit(5, 0)),
    'admission-that-no-seal-follows': open().seal('01 02 left', 4).sign(BOTH).admit(3, 2).close(),
    'term-before-its-admission': finishOpen(
      open().term({ number: 1, occupant: 3, sealer: 2 }).admit(3, 2),
      '01 04 01',
      [0, 1, 2],
    ),
    'actions-at-their-limits': finishOpen(actions(open(), 64, nested(64))),
    'signed-inputs': finishHosted(hosted().act(0, 1, '"å"').seal('01 03 left').signInputs(0).signInputs(1)),
    secret: finishHosted(start(SECRET).push({ reveal: { share: SHARE } })),
    'plain-log': plain(seals(1, 4)),
    'plain-log-with-a-claim-at-tick-0': plain(claim(0), seals(1, 4), claim(4)),
    'plain-log-with-repeated-claims': plain(seals(1, 4), claim(4), claim(4)),
  },
  agreed: {
    script: mesh({ rules: SCRIPT }),
    'script-with-an-overlong-result': played({ rules: SCRIPT })
      .sign(BOTH, { result: 'x'.repeat(4097) })
      .close(),
  },
  diverged: {
    'false-state': finish(halfway().sign([0], WRONG_STATE)),
    'false-state-at-tick-0': finish(start().sign([0], WRONG_STATE)),
    'false-result': played().sign([0], { result: 'mine' }).sign([1]).close(),
    'overlong-result-in-a-checkpoint': played()
      .sign([0], { result: 'x'.repeat(4097) })
      .sign([1])
      .close(),
    'seal-after-the-end': played().sign(BOTH).seal('01 02').close(),
    'early-ending-in-refereed': finishOpen(open({ mode: 'refereed' }).sign([0], { result: 'mine' }), undefined, SERVER),
    'plain-log-with-one-false-claim-of-two': plain(seals(1, 4), claim(4, WRONG_STATE), claim(4)),
  },
  unconfirmed: {
    'one-ending': played().sign([0]).close(),
    'no-departure': halfway().seal('left 02', 4).sign([1]).close(),
    'script-with-two-results': played({ rules: SCRIPT }).sign([0], { result: 'mine' }).sign([1]).close(),
  },
  inconclusive: {
    'missing-module': mesh({ rules: { module: ZEROS } }),
    trap: halfway({ mode: 'refereed' }).seal('ff 02').close(),
    'overlong-result-of-the-game': halfway({ mode: 'refereed' }).seal('fe 02', 4).close(),
    'script-that-only-the-server-ended': played({ mode: 'hosted', rules: SCRIPT }).sign(SERVER).close(),
    'plain-log-with-a-trap': plain(seals(1, 4, ['ff', ''])),
  },
  incomplete: {
    'cut-in-the-first-line': sound.slice(0, 100),
    'cut-after-the-first-byte': '{',
    'cut-in-a-character': Buffer.from(sound).subarray(0, sound.indexOf('Å') + 1),
    'header-alone': lines[0],
    'no-close': unclosed,
    'cut-in-the-close': sound.slice(0, -20),
    'partial-line-with-line-feeds': `${sound.slice(0, -20)}\n\n`,
    'partial-line-of-any-json': `${unclosed}[tru`,
    'cut-gzip': gzipSync(sound, { level: 0 }).subarray(0, -100),
    'no-ending': halfway().close(),
    'only-seats-end-a-refereed-match': played({ mode: 'refereed' }).sign(BOTH).close(),
    'trap-without-a-close': halfway().seal('ff 02'),
    'plain-log-before-the-end': plain(seals(1, 3)),
  },
  tampered: {
    'changed-header': sound.replace('"startMs":0', '"startMs":1'),
    'changed-command': sound.replace('["01","02"]', '["01","03"]'),
    'dropped-checkpoint': lines.toSpliced(3, 1).join(''),
    'skipped-tick': unclosed.replace(lines[1], ''),
    'too-many-inputs': start().seal('01 02 03'),
    'plays-after-leaving': start().seal('left 02').seal('01 02'),
    'second-header': lines[0] + lines[0],
    'line-after-the-close': mesh().seal('01 02'),
    'claim-in-a-signed-replay': halfway().push(claim(2)),
    'checkpoints-out-of-order': halfway().sign([1, 0]),
    'checkpoint-twice': halfway().sign([0, 0]),
    'checkpoint-of-another-term': halfway().sign([0], { term: 1 }),
    'checkpoint-after-an-ending': halfway().sign([0], { result: 'mine' }).seal('01 02').sign([0]),
    'checkpoint-of-seat-255': halfway().sign([0], { seat: 255 }),
    'checkpoint-of-the-highest-tick': halfway().sign([0], { tick: 2 ** 32 - 1 }),
    'close-by-another-seat': played().sign(BOTH).close(1),
    'hand-over-to-oneself': halfway().term({ number: 1, sealer: 0 }),
    'hand-over-that-skips-a-number': halfway().term({ number: 2, sealer: 1 }),
    'term-granted-by-a-seat': halfway().term({ number: 1000, sealer: 1 }, 1),
    'term-in-refereed': halfway({ mode: 'refereed' }).term({ number: 1000, sealer: 1 }),
    'small-order-key-that-signs': mesh({ keys: [ofSmallOrder] }),
    'small-order-r': mesh({ keys: [withSmallR(keyOf(0))] }),
    'unreduced-s': mesh({ keys: [unreduced(keyOf(0))] }),
    'signature-that-needs-the-cofactor': mesh({ keys: [ofMixedOrder(keyOf(0), false)] }),
    'empty-seat-plays': open().seal('01 02 03'),
    'admission-by-a-seat': open().admit(3, 2, 0),
    'admission-to-a-taken-seat': open().admit(3, 1),
    'admission-to-a-closed-match': open({ joinInProgress: false }).admit(3, 2),
    'admission-of-id-256': open().admit(256, 2),
    'admission-after-an-action': open().act(0, 1, '1').admit(3, 2),
    'action-that-skips-a-number': open().act(0, 2, '1'),
    'action-that-is-not-json': open().act(0, 1, '{'),
    'action-nested-too-deep': open().act(0, 1, nested(65)),
    'action-too-long': open().act(0, 1, '1'.repeat(4097)),
    'action-of-a-seat-that-leaves': open().act(0, 1, '1').seal('left 02 left'),
    'too-many-actions': actions(open(), 65, '1'),
    'other-signed-inputs': hosted().signInputs(0, { hash: ZEROS }),
    'signed-inputs-out-of-order': hosted().signInputs(1).signInputs(0),
    'signed-inputs-in-mesh': open().signInputs(0),
    'secret-without-a-reveal': start(SECRET).seal('01 02 left'),
    'secret-with-another-share': start(SECRET).push({ reveal: { share: ZEROS } }),
    'reveal-without-a-secret': start({ format: 2 }).push({ reveal: { share: SHARE } }),
    'plain-log-with-a-misplaced-claim': plain(seals(1, 4), claim(3)),
  },
  error: {
    empty: '',
    blank: '\n \n',
    'cut-in-a-first-line-of-another-kind': '{"seal":{"inp',
    'no-header': lines.slice(1).join(''),
    'newer-format': header({ format: 3 }),
    'deadline-out-of-range': mesh({ rules: { deadlineMs: 19 } }),
    'tick-length-out-of-range': mesh({ rules: { tickMicros: 1_000_001 } }),
    'options-too-long': header({ rules: { options: 'å'.repeat(2049) } }),
    'start-time-of-2-to-the-53': header({ startMs: 2 ** 53 }),
    'mesh-without-a-sealer': header({ sealer: null }),
    'starters-out-of-order': header({ format: 2, seats: [occupant(1, 1), occupant(0, 0)] }),
    'secret-in-mesh': header({ ...SECRET, mode: 'mesh' }),
    'secret-that-is-false': header({ format: 2, rules: { secret: false } }),
    'bundle-of-a-module': header({ format: 2, bundle: ZEROS }),
    'seat-past-8-bits': halfway().sign([0], { seat: 256 }),
    'occupant-past-16-bits': open().sign([0], { occupant: 2 ** 16 }),
    'term-past-32-bits': halfway().sign([0], { term: 2 ** 32 }),
    'seal-past-the-last-tick': start().push(seals(2_000_001, 2_000_001)[0]),
    fraction: sound.replace('"tick":1}', '"tick":1.0}'),
    exponent: sound.replace('"tick":1}', '"tick":1e0}'),
    'minus-zero': sound.replace('"term":0', '"term":-0'),
    'uppercase-digits': start().seal('0A 02'),
    'command-too-long': lines[0] + toText(seals(1, 1, ['01'.repeat(33), ''])),
    'repeated-key': sound.replace('"tick":1}', '"tick":1,"tick":1}'),
    'unknown-key': sound.replace('"tick":1}', '"tick":1,"time":1}'),
    'absent-null': sound.replace('"result":null,', ''),
    'occupant-that-is-null': open().sign([0], { occupant: null }),
    'lone-surrogate': sound.replace('Å', '\\ud800'),
    'not-utf-8': Buffer.from(sound, 'latin1'),
    'line-past-the-limit-with-its-line-feed': gzip(withSecondLineOf(LINE_LIMIT + 1)),
    'partial-line-that-is-not-the-last': lines.with(1, '{"seal":\n').join(''),
    'partial-line-after-the-close': `${sound}{"seal":`,
    'last-line-that-is-not-json': `${unclosed}{"close":]`,
    'malformed-line-after-tampering': `${sound.replace('["01","02"]', '["01","03"]')}{}\n`,
    'repeat-in-format-1': withRepeat(mesh().text),
    'repeat-without-a-seal': start({ format: 2 }).push({ repeat: { tick: 4 } }),
    'repeat-of-no-later-tick': open().push({ repeat: { tick: 1 } }),
    'action-in-format-1': halfway().act(0, 1, '1'),
    'signed-inputs-in-format-1': halfway({ mode: 'hosted' }).signInputs(0),
    'leave-after-in-format-1': header({ rules: { leaveAfterMs: 1000 } }),
  },
};

function resultOf(verdict, name) {
  if (name === 'script-with-an-overlong-result') return 'x'.repeat(4097);
  return ['verified', 'agreed', 'diverged'].includes(verdict) ? '{"winners":[1]}' : null;
}

/** Each `{ file, bytes, verdict, result }`. */
export const cases = Object.entries(CASES).flatMap(([verdict, files]) =>
  Object.entries(files).map(([name, content]) => {
    const bytes = Buffer.from(content.text ?? content);
    const file = `${verdict}/${name}.jsonl${bytes[0] === 0x1f ? '.gz' : ''}`;
    return { file, bytes, verdict, result: resultOf(verdict, name) };
  }),
);
