// Where in a match something is wrong: the ticks that the verdict names, those that nobody signed, and an early end.

import type { ReplayLog } from 'tickseal/verify';
import type { Progress } from './game-worker.js';
import type { Report } from './report.js';

/** The ticks that are worth going to. */
export interface Pointer {
  first: number;
  last: number;
  /** For the button that goes there. */
  label: string;
}

const NAMES: Record<string, string | undefined> = {
  diverged: 'the first divergence',
  inconclusive: 'the failure',
  tampered: 'the tampering',
};

export function pointerOf(log: ReplayLog, report: Report | null, scan: Progress | null): Pointer | null {
  if (!report) {
    if (scan?.mismatch) return pointer(NAMES.diverged, scan.mismatch.tick);
    return log.flaw === null ? null : pointer('the damage', log.ticks);
  }
  const signedTicks = signedTicksOf(log, report);
  if (report.verdict === 'incomplete' && log.mode !== null && signedTicks < log.ticks)
    return pointer('the unsigned part', signedTicks + 1);
  if (report.tick !== undefined) return pointer(NAMES[report.verdict], report.tick);
  if (report.verdict !== 'tampered' || !report.lines) return null;
  const tickAt = (line: number): number => log.sealLines.findLastIndex((sealLine) => sealLine <= line) + 1;
  const last = tickAt(report.lines[1]);
  return pointer(NAMES.tampered, Math.min(tickAt(report.lines[0] - 1) + 1, last), last);
}

function pointer(name: string | undefined, first: number, last = first): Pointer {
  return { first, last, label: `Go to ${name ? `${name}, ` : ''}${span(first, last)}` };
}

function span(first: number, last: number): string {
  return first === last ? `tick ${first}` : `ticks ${first} to ${last}`;
}

/** The last tick that a signature covers. Where no report says so, the last for which the file has one. */
export function signedTicksOf(log: ReplayLog, report: Report | null): number {
  if (log.mode === null) return 0;
  return Math.min(log.ticks, report?.signedTicks ?? (log.isClosed ? log.ticks : (log.checkpoints.at(-1)?.tick ?? 0)));
}

/** Empty if every tick is signed, and for a plain log whose report says as much. */
export function describeUnsigned(log: ReplayLog, report: Report | null): string {
  const signedTicks = signedTicksOf(log, report);
  if (signedTicks >= log.ticks || report?.attestation === 'unsigned') return '';
  const unsigned = `Unsigned: ${span(signedTicks + 1, log.ticks)}.`;
  const isExplainedByReport = report?.verdict === 'incomplete' && report.signedTicks !== undefined;
  if (isExplainedByReport) return unsigned;
  return `${unsigned} No valid signature covers ${signedTicks + 1 === log.ticks ? 'it' : 'them'}, so anybody could have written the commands.`;
}

/** Why the file is not whole, as far as this page can tell. A report has its own words for an early end. */
export function describeFlaw(log: ReplayLog, report: Report | null, scan: Progress | null): string {
  if (log.flaw !== null) return `The file can be read only up to tick ${log.ticks} (${log.flaw}).`;
  if (report) return '';
  if (log.mode !== null && !log.isClosed)
    return `The file is cut off, or its match was never closed. It stops at tick ${log.ticks}.`;
  const isUnfinished = scan?.isDone && scan.tick === log.ticks && scan.result === null;
  return isUnfinished ? `The file stops at tick ${log.ticks}, before the game is over.` : '';
}
