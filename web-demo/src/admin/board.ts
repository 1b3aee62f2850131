// Shows what the server is doing now.

import { byId, setText } from '../page/dom.js';
import type { Overview } from './api.js';
import { nodeAlerts, showNodes } from './nodes.js';
import { setTable } from './table.js';
import { forecast, showMonth, showRate } from './traffic.js';
import { bytes, counted, duration, number } from './units.js';

/** The share of a limit from which the operator is told. */
const NEARLY_FULL = 0.9;

export function showBoard(overview: Overview): void {
  const { version, uptimeMs, nowMs, month } = overview;
  setText('server', `${version}, up ${duration(uptimeMs)}`);
  showAlerts([...alerts(overview), ...nodeAlerts(overview.cluster)]);
  showNodes(overview.cluster);
  showFigures(overview);
  if (month) showMonth(month, nowMs);
  showRate(overview);
  showLists(overview);
}

function alerts({ draining, storageFailing, month, nowMs, process, replays }: Overview): string[] {
  const budget = month?.budget ?? Infinity;
  const isSpent = month !== null && month.bytes >= budget;
  const conditions: [holds: boolean, sentence: string][] = [
    [draining, 'The server is stopping. Matches may end, and no new room or allocation is made.'],
    [
      storageFailing,
      'The database cannot be written, so records and replays are not saved. Its disk may be full, or PostgreSQL away: the log says which.',
    ],
    [
      isSpent,
      'The traffic budget is spent, so new allocations are refused. Raise --monthly-traffic, or wait for next month.',
    ],
    [
      !isSpent && month !== null && (forecast(month, nowMs) ?? 0) > budget,
      'At this pace, the traffic budget will be spent before the month ends.',
    ],
    [
      replays !== null && replays.bytes > NEARLY_FULL * replays.maxBytes,
      'Replays have nearly filled --max-replay-storage.',
    ],
    [
      process !== null && process.openFiles > NEARLY_FULL * process.maxFiles,
      'The limit on open files is nearly reached. Raise it, and restart.',
    ],
  ];
  return conditions.filter(([holds]) => holds).map(([, sentence]) => sentence);
}

function showAlerts(sentences: string[]): void {
  const list = byId('alerts');
  // Unchanged, it is not read aloud again.
  if (list.textContent === sentences.join('')) return;
  list.replaceChildren(...sentences.map((textContent) => Object.assign(document.createElement('li'), { textContent })));
}

function showFigures({ rooms, live, relay, hub, replays, process }: Overview): void {
  const figures: Record<string, [value: string, note: string]> = {
    players: [number(rooms.players), `in ${counted(rooms.waiting + rooms.started, 'room')}`],
    matches: [number(live.sealing + live.mesh), `${number(live.mesh)} in mesh, ${number(live.started)} so far`],
    allocated: [number(relay.allocations), `${number(relay.allocationsMade)} so far`],
    connections: [number(hub.connections), `${counted(hub.records, 'record')} stored`],
    queue: replays
      ? [number(replays.verdicts.pending ?? 0), `${counted(replays.webhooks, 'webhook')} to send`]
      : ['–', ''],
    memory: process
      ? [bytes(process.residentBytes), `${counted(process.openFiles, 'open file')}`]
      : ['–', 'shown on Linux only'],
  };
  for (const [id, [value, note]] of Object.entries(figures)) {
    setText(id, value);
    setText(`${id}-note`, note);
  }
}

function showLists({ rooms, relay }: Overview): void {
  const note = (listed: unknown[], total: number): string => {
    if (total === 0) return 'none now';
    return listed.length < total ? `${number(listed.length)} of ${number(total)}` : number(total);
  };
  setText('rooms-note', note(rooms.listed, rooms.waiting + rooms.started));
  setTable('rooms', rooms.listed, ({ code, game, mode, started, size, players }) => [
    code,
    mode ? `${game}, ${mode}` : game,
    started ? 'started' : 'waiting',
    `${players.length} of ${size}`,
    players.filter(Boolean).join(', '),
  ]);
  setText('allocations-note', note(relay.listed, relay.allocations));
  setTable('allocations', relay.listed, ({ client, stream, port, user }) => [
    client,
    stream ? 'TCP or TLS' : 'UDP',
    `${port}`,
    user,
  ]);
}
