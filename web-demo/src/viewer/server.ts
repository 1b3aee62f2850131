// The viewer's requests. Where the server wants the operator's token, the page asks for it.

import type { ReplayLog } from 'tickseal/verify';
import { byId, setShown, setText } from '../page/dom.js';
import { authorization, forgetToken, isSignedIn, signIn } from '../page/operator.js';
import type { GameFile } from '../sandbox/messages.js';
import { kindNamedBy } from './game-file.js';
import type { Report } from './report.js';

export async function fetchReport(id: string): Promise<Report> {
  return (await (await request(`/v1/replays/${id}`)).json()) as Report;
}

/** The replay that counts for a match, if it has any and the server is not sealing it any more. */
export async function fetchReplayOf(match: string): Promise<Pick<Report, 'id' | 'settles'> | undefined> {
  const response = await reach(`/v1/matches/${match}`);
  if (response.status === 404) return undefined;
  const { live, replays } = (await (await accepted(response)).json()) as { live: boolean; replays: Report[] };
  return live ? undefined : replays[0];
}

export async function fetchLog(id: string): Promise<Blob> {
  return (await request(`/v1/replays/${id}/log`)).blob();
}

export async function upload(file: Blob): Promise<Report> {
  return (await (await request('/v1/replays', { method: 'POST', body: file })).json()) as Report;
}

/** Null if the server does not have it. */
export async function fetchGame(log: ReplayLog): Promise<GameFile | null> {
  const response = await reach(`/v1/games/${encodeURIComponent(log.bundle ?? log.module)}`);
  if (response.status === 404) return null;
  return { kind: kindNamedBy(log), bytes: new Uint8Array(await (await accepted(response)).arrayBuffer()) };
}

async function request(path: string, init?: RequestInit): Promise<Response> {
  for (;;) {
    // What the token opened must not stay in the browser's cache after "Sign out".
    const response = await reach(path, {
      ...init,
      headers: authorization(),
      cache: isSignedIn() ? 'no-store' : 'default',
    });
    if (response.status !== 401) return accepted(response);
    await askForToken();
  }
}

function reach(path: string, init?: RequestInit): Promise<Response> {
  return fetch(path, init).catch(() => Promise.reject(new Error('the server cannot be reached')));
}

async function accepted(response: Response): Promise<Response> {
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const { error } = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Error(error ?? `the server answered ${response.status}`);
}

function askForToken(): Promise<void> {
  setText('token-refusal', isSignedIn() ? 'The server did not take that token.' : '');
  forgetToken();
  setShown('sign-out', false);
  setShown('unlock', true);
  byId('token').focus();
  return new Promise((resolve) => {
    byId('unlock').onsubmit = (event) => {
      event.preventDefault();
      signIn(byId('token'));
      setShown('unlock', false);
      setShown('sign-out', true);
      resolve();
    };
  });
}
