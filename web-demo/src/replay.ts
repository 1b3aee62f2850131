// The viewer's page: opens the replay that its address names, or a file.

import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { readReplay } from 'tickseal/verify';
import { byId, clearProblem, setShown, setText, showProblem } from './dom.js';
import { fileName } from './viewer/report.js';
import { fetchLog, fetchReport, hasToken, upload } from './viewer/server.js';
import { type Source, Viewer } from './viewer/viewer.js';

/** In the place of an id, for the page with no replay of the server's. */
const FILE_PATH = '/replays/file';
const POLL_MS = 1000;
const COPIED_MS = 1500;

let open: { viewer: Viewer; file: Blob } | null = null;
/** Counts the files that were dropped, so that a slow download does not displace one. */
let drops = 0;

async function show(file: Blob, source: Source): Promise<Viewer> {
  const log = await readReplay(file);
  open?.viewer.close();
  for (const id of ['welcome', 'loading', 'unlock']) setShown(id, false);
  byId<HTMLButtonElement>('upload').disabled = false;
  open = { viewer: new Viewer(log, source), file };
  if (!matchMedia('(prefers-reduced-motion)').matches) open.viewer.playhead.play();
  return open.viewer;
}

async function openStored(id: string): Promise<void> {
  setShown('loading', true);
  // The log first, since it asks for the token, without which a report may be only a part.
  const file = await fetchLog(id);
  let report = await fetchReport(id);
  if (drops > 0) return;
  const viewer = await show(file, { report });
  const tick = new URLSearchParams(location.search).get('tick');
  if (tick !== null) {
    viewer.playhead.pause();
    viewer.playhead.seek(Number(tick));
  }
  while (report.verdict === 'pending') {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    report = await fetchReport(id).catch(() => report);
    if (open?.viewer !== viewer) return;
    viewer.judge({ report });
  }
}

/** A replay, its game module, or both. */
async function openFiles(files: File[]): Promise<void> {
  clearProblem();
  const isModule = await Promise.all(files.map(async (file) => (await file.slice(0, 4).text()) === '\0asm'));
  const [replay, module] = [files[isModule.indexOf(false)], files[isModule.indexOf(true)]];
  if (replay) {
    await show(replay, { name: replay.name });
    drops++;
    if (location.pathname !== FILE_PATH) history.pushState(null, '', FILE_PATH);
  }
  if (!module) return;
  if (!open) throw new Error(`${module.name} is a game module: open a replay first`);
  const { viewer } = open;
  const bytes = new Uint8Array(await module.arrayBuffer());
  if (bytesToHex(sha256(bytes)) !== viewer.log.module) throw new Error(`${module.name} is not the game module that this replay names`);
  viewer.useModule(await WebAssembly.compile(bytes));
}

async function askForVerdict(): Promise<void> {
  if (!open) return;
  const [{ viewer, file }, button] = [open, byId<HTMLButtonElement>('upload')];
  button.disabled = true;
  const { id } = await upload(file).finally(() => (button.disabled = false));
  location.assign(`/replays/${id}?tick=${viewer.playhead.tick}`);
}

/** Puts the link in the address bar too, since a page on plain HTTP has no clipboard. */
async function shareTick(link: HTMLAnchorElement): Promise<void> {
  history.replaceState(null, '', link.href);
  const isCopied = isSecureContext && (await navigator.clipboard.writeText(link.href).then(() => true, () => false));
  setText('link', isCopied ? 'Copied' : 'In the address bar');
  setTimeout(() => setText('link', 'Link to this tick'), COPIED_MS);
}

/** A plain link would not send the operator's token. */
function saveLoaded(event: Event): void {
  if (!hasToken() || !open) return;
  event.preventDefault();
  const href = URL.createObjectURL(open.file);
  Object.assign(document.createElement('a'), { href, download: fileName(byId('fact-id').textContent) }).click();
  URL.revokeObjectURL(href);
}

const picker = byId<HTMLInputElement>('file');
picker.onchange = () => void openFiles([...(picker.files ?? [])]).catch(showProblem).finally(() => (picker.value = ''));
byId('open').onclick = byId('choose').onclick = () => picker.click();
byId('upload').onclick = () => void askForVerdict().catch(showProblem);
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

if (location.pathname === FILE_PATH) {
  setShown('welcome', true);
} else {
  openStored(location.pathname.slice('/replays/'.length)).catch((error: unknown) => {
    showProblem(error);
    setShown('loading', false);
    setShown('welcome', !open);
  });
}
