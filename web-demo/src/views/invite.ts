import { encode } from 'uqr';
import { byId, setShown, setText } from '../page/dom.js';
import { inviteLink, type Request } from '../room/link.js';

/** The blank margin that the QR standard asks for, in modules. */
const QUIET_ZONE = 4;
const COPIED_MS = 2000;

/** Wires the invitation's card. It is part of the lobby, and lent to a dialog during a match. */
export function wireInvite(): void {
  const [card, dialog] = [byId('invite-card'), byId<HTMLDialogElement>('invite-dialog')];
  byId('invite-toggle').onclick = () => {
    dialog.prepend(card);
    dialog.showModal();
    byId('copy').focus();
  };
  dialog.onclose = () => byId('lobby').append(card);
  const input = byId<HTMLInputElement>('invite');
  input.onfocus = () => input.select();
  byId('copy').onclick = () => {
    input.select();
    // Pages on plain HTTP have no `navigator.clipboard`.
    setText('copy', document.execCommand('copy') ? 'Copied' : 'Copy it by hand');
    setTimeout(() => setText('copy', 'Copy'), COPIED_MS);
  };
  setShown('local-only', /^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname));
}

/** Shows the room's link as text and as a QR code. */
export function renderInvite(request: Request): void {
  const [input, link] = [byId<HTMLInputElement>('invite'), inviteLink(request)];
  if (input.value === link) return;
  input.value = link;
  byId<HTMLAnchorElement>('watch-link').href = inviteLink(request, { isWatcher: true });
  drawQrCode(byId<HTMLCanvasElement>('qr'), link);
}

/** One pixel a module. The style sheet enlarges it. */
function drawQrCode(canvas: HTMLCanvasElement, text: string): void {
  const { size, data } = encode(text, { border: QUIET_ZONE });
  const shades = data.flat().flatMap((isDark) => (isDark ? [0, 0, 0, 255] : [255, 255, 255, 255]));
  canvas.width = canvas.height = size;
  canvas.getContext('2d')?.putImageData(new ImageData(new Uint8ClampedArray(shades), size), 0, 0);
}
