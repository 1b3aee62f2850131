// The viewer's page: opens the replay or the match that its address names, or a file.

import { followMatch, readReplay } from 'tickseal/verify';
import type { FullLog } from '../../sdk/src/verify/replay-log.js';
import { byId, clearProblem, setShown, setText, showProblem } from './page/dom.js';
import { isSignedIn, signOut } from './page/operator.js';
import { KIND_NAMES, kindOf } from './viewer/game-file.js';
import { PublicViewer } from './viewer/public-viewer.js';
import { fileName, type LiveMatch } from './viewer/report.js';
import { fetchLog, fetchReplayOf, fetchReport, upload } from './viewer/server.js';
import { type Source, Viewer } from './viewer/viewer.js';
import { chooseViewpoint, viewpointQuery } from './viewer/viewpoint.js';

/** In the place of an id, for the page with no replay of the server's. */
const FILE_PATH = '/replays/file';
/** A replay's id is twice as long. */
const MATCH_ID = /^[0-9a-f]{32}$/;
const TITLE = document.title;
const POLL_MS = 1000;
/** How long after a match's end its replay is waited for. In `mesh` a player must upload it, and none may. */
const REPLAY_WAIT_MS = 120_000;
const COPIED_MS = 1500;

/** A live match has no file. */
let open: { viewer: Viewer; file: Blob | null } | null = null;
/** In its place, a secret match that has no replay yet. */
let secret: PublicViewer | null = null;
/** Aborted once a file takes the place of what the address named. */
const addressed = new AbortController();
/** Counts the files that were dropped, so that one that is slow to load does not displace a later one. */
let drops = 0;

function show(file: Blob | null, log: FullLog, source: Source): Viewer {
  showInstead(null);
  byId<HTMLButtonElement>('upload').disabled = false;
  open = { viewer: new Viewer(log, source), file };
  if (!matchMedia('(prefers-reduced-motion)').matches) open.viewer.playhead.play();
  return open.viewer;
}

/** Takes the open replay and its verdict off the screen. */
function showInstead(part: 'loading' | 'welcome' | null): void {
  for (const viewer of [open?.viewer, secret]) viewer?.close();
  open = secret = null;
  document.title = TITLE;
  for (const id of ['welcome', 'loading', 'unlock']) setShown(id, id === part);
}

function goToLinkedTick(viewer: Viewer): void {
  const query = new URLSearchParams(location.search);
  chooseViewpoint(query.get('as'));
  if (query.has('tick')) viewer.goTo(Number(query.get('tick')));
}

async function pause(): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  addressed.signal.throwIfAborted();
}

/** If the replay's match is on the screen, it goes on from the same tick. */
async function openStored(id: string): Promise<void> {
  // The log first, since it asks for the token, without which a report may be only a part.
  const file = await fetchLog(id);
  let report = await fetchReport(id);
  const log = await readReplay(file);
  addressed.signal.throwIfAborted();
  const viewer = open?.viewer ?? show(file, log, { report });
  if (open?.file === file) goToLinkedTick(viewer);
  else viewer.show(log, { report });
  open = { viewer, file };
  history.replaceState(null, '', `/replays/${id}${location.search}`);
  while (report.verdict === 'pending') {
    await pause();
    report = await fetchReport(id).catch(() => report);
    addressed.signal.throwIfAborted();
    viewer.show(log, { report });
  }
}

/** Follows a match while it is played, and then opens its replay. */
async function openMatch(id: string): Promise<void> {
  let replay = await fetchReplayOf(id);
  // Anybody can upload a part of a `mesh` match while it goes on.
  if (replay?.settles) return openStored(replay.id);
  const failure = await follow(id).then(
    () => undefined,
    (error: Error) => error,
  );
  addressed.signal.throwIfAborted();
  const deadline = performance.now() + ((open ?? secret) ? REPLAY_WAIT_MS : 0);
  while (!(replay = await fetchReplayOf(id).catch(() => undefined))) {
    if (performance.now() >= deadline) throw failure ?? new Error('nobody has uploaded the replay of this match');
    await pause();
  }
  return openStored(replay.id);
}

async function follow(id: string): Promise<void> {
  let shown: { viewer: Viewer; log: FullLog; live: LiveMatch } | undefined;
  /** The ticks that were played before the page opened come in parts, so a linked one is waited for. */
  let linkedTick = Number(new URLSearchParams(location.search).get('tick') ?? NaN);
  try {
    await followMatch(location.origin, id, {
      signal: addressed.signal,
      onLog(log, { body }) {
        if (!shown) {
          const live = { id, delayMs: body.watchDelayMs ?? 0, isOver: false };
          shown = { viewer: show(null, log, { live }), log, live };
          shown.viewer.playhead.follow();
        }
        shown.viewer.follow((shown.log = log));
        if (log.ticks < linkedTick || Number.isNaN(linkedTick)) return;
        linkedTick = NaN;
        goToLinkedTick(shown.viewer);
      },
      onView(view, header) {
        if (!secret) showInstead(null);
        (secret ??= new PublicViewer(header)).show(view);
      },
    });
  } finally {
    secret?.showState(true);
    if (shown && !addressed.signal.aborted) shown.viewer.show(shown.log, { live: { ...shown.live, isOver: true } });
  }
}

/** False if a later file has taken its place. */
async function openFile(file: File): Promise<boolean> {
  const drop = ++drops;
  addressed.abort();
  // First, so that the last verdict is never taken for this file's.
  showInstead('loading');
  if (location.pathname !== FILE_PATH) history.pushState(null, '', FILE_PATH);
  try {
    const log = await readReplay(file);
    if (drop === drops) show(file, log, { name: file.name });
  } catch (cause) {
    if (drop !== drops) return false;
    showInstead('welcome');
    throw new Error(`cannot open ${file.name}: ${(cause as Error).message}`, { cause });
  }
  return drop === drops;
}

/** A replay, its game's module or bundle, or both. */
async function openFiles(files: File[]): Promise<void> {
  clearProblem();
  const kinds = await Promise.all(files.map(kindOf));
  const replay = files[kinds.indexOf(null)];
  if (replay && !(await openFile(replay))) return;
  const index = kinds.findIndex((kind) => kind !== null);
  const [file, kind] = [files[index], kinds[index]];
  if (!file || !kind) return;
  if (!open) throw new Error(`${file.name} is a ${KIND_NAMES[kind]}: open a replay first`);
  const { viewer } = open;
  const game = { kind, bytes: new Uint8Array(await file.arrayBuffer()) };
  if (!viewer.fits(game)) throw new Error(`${file.name} is not the ${KIND_NAMES[kind]} that this replay names`);
  viewer.useGame(game);
}

async function askForVerdict(): Promise<void> {
  if (!open?.file) return;
  const [viewer, file, button] = [open.viewer, open.file, byId<HTMLButtonElement>('upload')];
  button.disabled = true;
  const { id } = await upload(file).finally(() => (button.disabled = false));
  if (open?.viewer === viewer) location.assign(`/replays/${id}?tick=${viewer.playhead.tick}${viewpointQuery()}`);
}

/** Puts the link in the address bar too, since a page on plain HTTP has no clipboard. */
async function shareTick(link: HTMLAnchorElement): Promise<void> {
  history.replaceState(null, '', link.href);
  const isCopied =
    isSecureContext &&
    (await navigator.clipboard.writeText(link.href).then(
      () => true,
      () => false,
    ));
  setText('link', isCopied ? 'Copied' : 'In the address bar');
  setTimeout(() => setText('link', 'Link to this tick'), COPIED_MS);
}

/** A plain link would not send the operator's token. */
function saveLoaded(event: Event): void {
  if (!isSignedIn() || !open?.file) return;
  event.preventDefault();
  const href = URL.createObjectURL(open.file);
  Object.assign(document.createElement('a'), { href, download: fileName(byId('fact-id').textContent) }).click();
  URL.revokeObjectURL(href);
}

const picker = byId<HTMLInputElement>('file');
picker.onchange = () =>
  void openFiles([...(picker.files ?? [])])
    .catch(showProblem)
    .finally(() => (picker.value = ''));
byId('open').onclick = byId('choose').onclick = () => picker.click();
byId('upload').onclick = () => void askForVerdict().catch(showProblem);
byId('sign-out').onclick = signOut;
byId('download').onclick = saveLoaded;
byId('link').onclick = (event) => {
  event.preventDefault();
  void shareTick(byId('link'));
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add('dropping');
};
document.ondragleave = () => document.body.classList.remove('dropping');
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove('dropping');
  openFiles([...(event.dataTransfer?.files ?? [])]).catch(showProblem);
};
onpopstate = () => location.reload();

setShown('sign-out', isSignedIn());
if (location.pathname === FILE_PATH) {
  showInstead('welcome');
} else {
  const id = location.pathname.slice('/replays/'.length);
  showInstead('loading');
  (MATCH_ID.test(id) ? openMatch(id) : openStored(id)).catch((error: unknown) => {
    if (addressed.signal.aborted) return;
    if (!open && !secret) showInstead('welcome');
    showProblem(error);
  });
}
