// The viewer's page: opens the replay that its address names, or a file.

import { readReplay, type ReplayLog } from 'tickseal/verify';
import { byId, clearProblem, setShown, setText, showProblem } from './page/dom.js';
import { isSignedIn, signOut } from './page/operator.js';
import { KIND_NAMES, kindOf } from './viewer/game-file.js';
import { fileName } from './viewer/report.js';
import { fetchLog, fetchReport, upload } from './viewer/server.js';
import { type Source, Viewer } from './viewer/viewer.js';

/** In the place of an id, for the page with no replay of the server's. */
const FILE_PATH = '/replays/file';
const TITLE = document.title;
const POLL_MS = 1000;
const COPIED_MS = 1500;

let open: { viewer: Viewer; file: Blob } | null = null;
/** Counts the files that were dropped, so that one that is slow to load does not displace a later one. */
let drops = 0;

function show(file: Blob, log: ReplayLog, source: Source): Viewer {
  for (const id of ['welcome', 'loading', 'unlock']) setShown(id, false);
  byId<HTMLButtonElement>('upload').disabled = false;
  open = { viewer: new Viewer(log, source), file };
  if (!matchMedia('(prefers-reduced-motion)').matches) open.viewer.playhead.play();
  return open.viewer;
}

/** Takes the open replay and its verdict off the screen. */
function showInstead(part: 'loading' | 'welcome'): void {
  open?.viewer.close();
  open = null;
  document.title = TITLE;
  for (const id of ['welcome', 'loading', 'unlock']) setShown(id, id === part);
}

async function openStored(id: string): Promise<void> {
  showInstead('loading');
  // The log first, since it asks for the token, without which a report may be only a part.
  const file = await fetchLog(id);
  let report = await fetchReport(id);
  const log = await readReplay(file);
  if (drops > 0) return;
  const viewer = show(file, log, { report });
  const tick = new URLSearchParams(location.search).get('tick');
  if (tick !== null) {
    viewer.playhead.pause();
    viewer.playhead.seek(Number(tick));
    viewer.changed();
  }
  while (report.verdict === 'pending') {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    report = await fetchReport(id).catch(() => report);
    if (open?.viewer !== viewer) return;
    viewer.judge({ report });
  }
}

/** False if a later file has taken its place. */
async function openFile(file: File): Promise<boolean> {
  const drop = ++drops;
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
  if (!open) return;
  const [{ viewer, file }, button] = [open, byId<HTMLButtonElement>('upload')];
  button.disabled = true;
  const { id } = await upload(file).finally(() => (button.disabled = false));
  if (open?.viewer === viewer) location.assign(`/replays/${id}?tick=${viewer.playhead.tick}`);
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
  if (!isSignedIn() || !open) return;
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
  openStored(location.pathname.slice('/replays/'.length)).catch((error: unknown) => {
    if (drops > 0) return;
    showInstead('welcome');
    showProblem(error);
  });
}
