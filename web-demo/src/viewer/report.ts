// A verdict in words.

import type { ReplayLog } from 'tickseal/verify';
import { byId, setShown, setText } from '../page/dom.js';
import type { Scan } from '../sandbox/messages.js';
import { isArena, KIND_NAMES } from './game-file.js';

interface Login {
  user: string;
  authenticated: boolean;
}

/** A match that has no replay yet. */
export interface LiveMatch {
  id: string;
  delayMs: number;
  /** Whether its last tick has come. */
  isOver: boolean;
}

export interface Report {
  id: string;
  verdict: string;
  message?: string;
  attestation?: string;
  rankable?: boolean;
  settles?: boolean;
  conflict?: boolean;
  revoked?: boolean;
  checked?: string[];
  tick?: number;
  lines?: [number, number];
  /** Absent in reports that an older server stored. */
  signedTicks?: number;
  result?: string | null;
  module?: string | null;
  /** The SHA-256 of the bundle that the server played the match on. */
  bundle?: string;
  match?: string | null;
  issuer?: string | null;
  players?: Login[];
  /** Absent in reports that an older server stored. */
  participation?: { seat: number; joinedAt: number; player: Login }[];
  uploadedMs: number;
  /** What the players of an unfinished `mesh` match told the server as they played. */
  lodged?: { message: string };
}

type Rules = Pick<ReplayLog, 'module' | 'options' | 'mode' | 'ticks' | 'tickMicros'>;
type Words = Record<string, string | undefined>;

const MEANINGS: Words = {
  pending: 'The server is playing the match again.',
  verified: 'The commands lead to this result.',
  agreed: 'Every player signed this result. The server has not played the match again, for want of the game’s bundle.',
  diverged: 'It claims something that did not happen. The result of playing again stands.',
  unconfirmed: 'Not every player signed the same ending, so no result stands.',
  inconclusive: 'The game could not be played again.',
  incomplete: 'The replay is unfinished, so no result stands.',
  untrusted: 'No trusted server issued this match.',
  tampered: 'This file is not what was signed. Believe nothing that it shows.',
};
const ORIGINS: Words = {
  witnessed:
    'This server issued the match and sealed it tick by tick, so no player could drop or change the commands of another.',
  'self-signed': 'This server did not issue the match. Anybody can make up such a replay, players and all.',
  unsigned: 'This is a plain list of commands, which nobody has signed. Anybody can write one.',
};

const REVOKED = 'This server has revoked the key that issued the match. Whoever has that key could have written this.';
const CONFLICT = 'Another replay of this match holds too, and has a different result.';

export function isIssuedHere(report: Report | null): boolean {
  return report?.attestation === 'witnessed' || report?.attestation === 'countersigned';
}

function describeOrigin({ attestation = '', verdict, revoked }: Report, log: ReplayLog): string {
  if (revoked) return REVOKED;
  if (attestation !== 'countersigned') return ORIGINS[attestation] ?? '';
  if (verdict === 'tampered') return 'This server issued the match, but does not vouch for this log.';
  if (log.mode === 'mesh' && log.isClosed) return 'This server issued the match, and its players sealed it.';
  return 'This server issued the match, but does not vouch for this log, which was never closed.';
}

export function showReport(report: Report, log: ReplayLog): void {
  const { id, verdict, attestation = '', checked = [] } = report;
  const isSound = (verdict === 'verified' || verdict === 'agreed') && !report.conflict;
  // Anybody can make up a match that verifies, so that alone is not shown as good.
  const tone =
    verdict === 'tampered' || verdict === 'diverged' ? 'bad' : isSound && isIssuedHere(report) ? 'good' : 'unsure';
  // An older server's report calls an unclosed log sound up to its last tick, signed or not.
  const overstates = verdict === 'incomplete' && report.signedTicks === undefined && log.mode !== null && !log.isClosed;
  showHeadline(
    verdict,
    tone,
    MEANINGS[verdict] ?? 'This page does not know this verdict. Treat it as not verified.',
    [!overstates && report.message, report.lodged?.message].filter(Boolean).join(' '),
  );
  setText('origin', attestation && `${attestation}: ${describeOrigin(report, log)}`);
  setText('conflict', report.conflict ? CONFLICT : '');
  setShown('rankable', report.rankable === true);
  byId('checked').replaceChildren(
    ...checked.map((textContent) => Object.assign(document.createElement('li'), { textContent })),
  );
  setShown('checks', checked.length > 0);
  const standing = report.settles ? "It sets its match's result." : "It sets no match's result.";
  showFacts({
    result: report.result,
    standing: verdict === 'pending' ? null : standing,
    match: report.match,
    id,
    uploaded: new Date(report.uploadedMs).toLocaleString(),
  });
  showHowToCheck(report);
}

function showHowToCheck(report: Report): void {
  const { id, issuer, attestation, bundle } = report;
  const hash = !isArena(report.module) && /^[0-9a-f]{64}$/.exec(bundle ?? report.module ?? '')?.[0];
  const gameName = hash ? `${hash.slice(0, 12)}.${bundle ? 'js' : 'wasm'}` : '';
  byId<HTMLAnchorElement>('download').href = `/v1/replays/${id}/log`;
  Object.assign(byId('download-game'), { href: `/v1/games/${hash}`, download: gameName, hidden: !hash });
  setText('download-game', `Download the ${KIND_NAMES[bundle ? 'bundle' : 'module']}`);
  const trust = isIssuedHere(report) ? ` --trust ${issuer}` : attestation === 'unsigned' ? ' --allow-unsigned' : '';
  setText('command', `tickseal verify ${fileName(id)}${trust}${gameName && ` --game ${gameName}`}`);
}

/** For a file that no verifier has seen: what playing it in this page has shown so far. */
export function showUnjudged(name: string, scan: Scan | null, isFlawed: boolean): void {
  const mismatch = scan?.mismatch;
  const seats = mismatch?.seats.filter((seat) => seat !== null) ?? [];
  const whose = seats.length === 0 ? '' : ` for ${seats.length === 1 ? 'seat' : 'seats'} ${seats.join(', ')}`;
  const message = mismatch
    ? `At tick ${mismatch.tick} the file has another state${whose} than its commands lead to.`
    : '';
  showHeadline(
    'no verdict',
    mismatch || isFlawed ? 'bad' : 'unsure',
    `${name} is open in this page alone, and its signatures have not been checked.`,
    message,
  );
  showNoReport(scan, null);
}

export function showLive({ id, delayMs, isOver }: LiveMatch, scan: Scan | null): void {
  const delay = delayMs > 0 ? `Watchers see it ${delayMs / 1000} s late.` : '';
  if (isOver) showHeadline('over', 'unsure', 'The match has stopped. The server has no replay of it yet.', '');
  else showHeadline('live', 'live', 'This match is being played. It gets its verdict at the end.', delay);
  showNoReport(scan, id);
}

function showNoReport(scan: Scan | null, match: string | null): void {
  for (const id of ['origin', 'conflict']) setText(id, '');
  for (const id of ['rankable', 'checks']) setShown(id, false);
  showFacts({ result: scan?.result, standing: null, match, id: null, uploaded: null });
}

export function showRules({ module, options, mode, ticks, tickMicros }: Rules): void {
  showFacts({ game: module, options, mode, ticks: `${ticks}, of ${+(tickMicros / 1000).toFixed(1)} ms each` });
}

/** The hash of the bundle that draws the match, if one does. */
export function showBundle(bundle: string | null): void {
  showFacts({ bundle });
}

export function fileName(id: string): string {
  return `${id.slice(0, 12)}.jsonl`;
}

function showHeadline(verdict: string, tone: string, meaning: string, message: string): void {
  document.title = `${verdict} · tickseal replay`;
  byId('judgement').dataset.tone = tone;
  setText('verdict', verdict);
  setText('meaning', meaning);
  setText('message', message);
}

/** By the id of its element. The style hides one that is empty. */
function showFacts(facts: Record<string, string | null | undefined>): void {
  for (const [id, text] of Object.entries(facts)) setText(`fact-${id}`, text ?? '');
}
