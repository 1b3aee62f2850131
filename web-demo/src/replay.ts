// The page of one replay: its verdict, its players and its file.

import { colorOf, displayName, MODULE, type Result } from './arena.js';
import { byId, setRows, setText, showProblem } from './dom.js';

interface Report {
  id: string;
  verdict: string;
  message?: string;
  attestation?: string;
  ticks?: number;
  result?: string | null;
  issuer?: string;
  module?: string;
  players?: { name: string; user: string; authenticated: boolean }[];
  uploadedMs: number;
}

const POLL_MS = 1000;
const ORIGINS: Record<string, string | undefined> = {
  witnessed: 'This server issued the match and sealed it tick by tick, so no player could drop or change the commands of another.',
  countersigned: 'This server issued the match, and its players sealed it.',
  'self-signed': 'This server did not issue the match. Anybody can make up such a replay, players and all.',
};

async function fetchReport(): Promise<Report> {
  const response = await fetch(`/v1${location.pathname}`);
  const body = (await response.json()) as Report & { error?: string };
  if (!response.ok) throw new Error(body.error);
  return body;
}

function render(report: Report): void {
  const { id, verdict, attestation = '', players = [] } = report;
  const isIssuedHere = attestation === 'witnessed' || attestation === 'countersigned';
  document.title = `${verdict} · tickseal replay`;
  setText('verdict', verdict);
  byId('verdict').dataset.verdict = verdict;
  setText('message', report.message ?? 'The server is playing the match again.');
  setText('origin', `${attestation}${attestation && ': '}${ORIGINS[attestation] ?? ''}`);
  setText('ticks', `${report.ticks ?? ''}`);
  setText('result', report.result ?? 'none');
  setText('uploaded', new Date(report.uploadedMs).toLocaleString());
  setText('id', id);

  const result = report.module === MODULE && report.result ? (JSON.parse(report.result) as Result) : undefined;
  const rows = players.map(({ name, user, authenticated }, seat) => {
    // A stranger's header may claim any login.
    const login = authenticated && isIssuedHere ? `logged in as ${user}` : '';
    const note = [result?.winners.includes(seat) ? 'winner' : '', login].filter(Boolean).join(', ');
    return { color: colorOf(seat).css, cells: { name: displayName(name, seat), note, value: `${result?.scores[seat] ?? ''}` } };
  });
  setRows('players', rows);
  byId<HTMLAnchorElement>('download').href = `/v1/replays/${id}/log`;
  setText('command', `tickseal verify ${id.slice(0, 12)}.jsonl${isIssuedHere ? ` --trust ${report.issuer}` : ''}`);
  byId('report').hidden = false;
}

async function refresh(): Promise<void> {
  const report = await fetchReport();
  render(report);
  if (report.verdict === 'pending') setTimeout(() => void refresh().catch(showProblem), POLL_MS);
}

refresh().catch(showProblem);
