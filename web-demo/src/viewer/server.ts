// The viewer's requests. Where the server wants the operator's token, the page asks for it.

import { byId, setShown, setText } from '../dom.js';
import type { Report } from './report.js';

const TOKEN_KEY = 'tickseal-operator-token';

export async function fetchReport(id: string): Promise<Report> {
  return (await (await request(`/v1/replays/${id}`)).json()) as Report;
}

export async function fetchLog(id: string): Promise<Blob> {
  return (await request(`/v1/replays/${id}/log`)).blob();
}

export async function upload(file: Blob): Promise<Report> {
  return (await (await request('/v1/replays', { method: 'POST', body: file })).json()) as Report;
}

/** Null if the server does not have it. */
export async function fetchModule(sha256: string): Promise<WebAssembly.Module | null> {
  const response = await reach(`/v1/games/${encodeURIComponent(sha256)}`);
  return response.status === 404 ? null : WebAssembly.compileStreaming(await accepted(response));
}

export function hasToken(): boolean {
  return token !== null;
}

let token = inStorage(() => sessionStorage.getItem(TOKEN_KEY));

async function request(path: string, init?: RequestInit): Promise<Response> {
  for (;;) {
    const response = await reach(path, { ...init, headers: token === null ? {} : { Authorization: `Bearer ${token}` } });
    if (response.status !== 401) return accepted(response);
    const given = (token = await askForToken(token !== null));
    inStorage(() => sessionStorage.setItem(TOKEN_KEY, given));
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

function askForToken(wasRefused: boolean): Promise<string> {
  const input = byId<HTMLInputElement>('token');
  setText('token-refusal', wasRefused ? 'The server did not take that token.' : '');
  setShown('unlock', true);
  input.select();
  return new Promise((resolve) => {
    byId('unlock').onsubmit = (event) => {
      event.preventDefault();
      setShown('unlock', false);
      resolve(input.value.trim());
    };
  });
}

/** A browser that blocks storage throws, and the token then lasts until the page is left. */
function inStorage<Value>(use: () => Value): Value | null {
  try {
    return use();
  } catch {
    return null;
  }
}
