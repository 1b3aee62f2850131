// The page /check: whether this browser, on this network, can play on this server.

import { failed, type Finding, type Outcome } from './check/finding.js';
import { judge, NO_RELAY } from './check/judge.js';
import { offeredTransports, tryRelays, tryStun } from './check/relay.js';
import { checkCertificate, checkClock, checkCredentials, checkHub, checkServer, type Login } from './check/server.js';
import { asSentence, byId, setShown, setText } from './page/dom.js';

const RUNNING: Finding = { status: 'running', message: '' };

const findings = new Map<string, Finding>();

function show(title: string, finding: Finding): Finding {
  findings.set(title, finding);
  byId('checks').replaceChildren(...[...findings].map(createRow));
  return finding;
}

function createRow([title, { status, message, fix = '' }]: [string, Finding]): HTMLLIElement {
  const create = (tag: string, textContent: string, className = ''): HTMLElement =>
    Object.assign(document.createElement(tag), { textContent, className });
  const row = document.createElement('li');
  row.dataset['status'] = status;
  row.append(create('b', title), create('p', message), create('p', fix, 'fix'));
  return row;
}

async function examine(login?: Login): Promise<Outcome> {
  const cannot: Outcome = ['failed', 'You cannot play from here', 'The marked lines say why.'];
  show('Certificate', checkCertificate());
  show('Server', RUNNING);
  const [server, serverMs] = await checkServer();
  show('Server', server);
  if (serverMs === undefined) return cannot;
  show('Clock', checkClock(serverMs));
  show('Signaling', RUNNING);
  const hub = show('Signaling', await checkHub(login));
  const [credentials, iceServers] = await checkCredentials(login);
  show('Relay credentials', credentials);
  const needsLogin = [hub, credentials].some(({ status }) => status === 'warning');
  if (needsLogin) setShown('login', true);

  const outcome = iceServers && (await examineRelay(iceServers));
  if (hub.status === 'failed') return cannot;
  if (needsLogin) return ['warning', 'This server needs a login', 'Enter one to check the rest.'];
  return outcome ?? ['failed', NO_RELAY, 'Without credentials, the relay cannot be used or checked.'];
}

async function examineRelay(servers: RTCIceServer[]): Promise<Outcome> {
  if (typeof RTCPeerConnection !== 'function') {
    show('WebRTC', failed('It is switched off in this browser, perhaps by an extension.', 'Allow it for this site.'));
    return ['failed', NO_RELAY, 'Without WebRTC, only matches through the server work.'];
  }
  for (const title of ['STUN', ...offeredTransports(servers).map((transport) => `Relay over ${transport}`)])
    show(title, RUNNING);
  const [hasOutsideAddress, trips] = await Promise.all([tryStun(servers), tryRelays(servers)]);
  const { stun, relays, outcome } = judge({ servers, hasOutsideAddress, trips });
  show('STUN', stun);
  for (const [transport, finding] of relays) show(`Relay over ${transport}`, finding);
  return outcome;
}

function enteredLogin(): Login | undefined {
  const [username, password] = [
    byId<HTMLInputElement>('username').value.trim(),
    byId<HTMLInputElement>('password').value,
  ];
  if (!password) return undefined;
  return username ? { username, password } : { token: password.trim() };
}

function conclude([status, headline, advice]: Outcome): void {
  byId('outcome').dataset['status'] = status;
  setText('outcome', headline);
  setText('advice', advice);
  byId<HTMLButtonElement>('run').disabled = status === 'running';
  setShown('save', status !== 'running');
  const lines = [...findings].map(([title, finding]) => `${finding.status.padEnd(8)}${title}: ${finding.message}`);
  const report = [`${location.origin} at ${new Date().toISOString()}`, navigator.userAgent, '', headline, ...lines, ''];
  byId<HTMLAnchorElement>('save').href = `data:text/plain;charset=utf-8,${encodeURIComponent(report.join('\n'))}`;
}

async function run(): Promise<void> {
  findings.clear();
  conclude(['running', 'Checking…', 'This takes about ten seconds if something is blocked.']);
  conclude(
    await examine(enteredLogin()).catch((error: unknown): Outcome => [
      'failed',
      'The check broke off',
      asSentence(error),
    ]),
  );
}

byId('again').onsubmit = (event) => {
  event.preventDefault();
  void run();
};
void run();
