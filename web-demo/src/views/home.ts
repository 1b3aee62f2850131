import { byId } from '../page/dom.js';
import { readRequest, type Request } from '../room/link.js';

/** Calls `enter` with what the visitor chooses on the first screen. */
export function wireHome(enter: (request: Request) => void): void {
  const form = byId<HTMLFormElement>('create');
  // The fields are named as the URL's parameters are.
  const choices = (): URLSearchParams => new URLSearchParams([...new FormData(form)] as string[][]);
  form.onsubmit = (event) => {
    event.preventDefault();
    enter(readRequest(choices()));
  };
  byId('quick').onclick = () => {
    // Strangers meet only if they ask for the same size and length.
    const params = choices();
    params.delete('players');
    params.delete('seconds');
    params.set('quick', '1');
    enter(readRequest(params));
  };
}
