import { encode } from 'uqr';
import { byId, setShown, setText } from '../page/dom.js';

/** The blank margin that the QR standard asks for, in modules. */
const QUIET_ZONE = 4;
const COPIED_MS = 2000;

/** Shows the link as text and as a QR code. */
export function showInvite(link: string): void {
  const input = byId<HTMLInputElement>('invite');
  input.value = link;
  input.onfocus = () => input.select();
  byId('copy').onclick = () => {
    input.select();
    // Pages on plain HTTP have no `navigator.clipboard`.
    setText('copy', document.execCommand('copy') ? 'Copied' : 'Copy it by hand');
    setTimeout(() => setText('copy', 'Copy'), COPIED_MS);
  };
  setShown('local-only', /^(localhost|127(\.\d+){3}|\[::1\])$/.test(location.hostname));
  drawQrCode(byId<HTMLCanvasElement>('qr'), link);
}

/** One pixel a module. The style sheet enlarges it. */
function drawQrCode(canvas: HTMLCanvasElement, text: string): void {
  const { size, data } = encode(text, { border: QUIET_ZONE });
  const shades = data.flat().flatMap((isDark) => (isDark ? [0, 0, 0, 255] : [255, 255, 255, 255]));
  canvas.width = canvas.height = size;
  canvas.getContext('2d')?.putImageData(new ImageData(new Uint8ClampedArray(shades), size), 0, 0);
}
