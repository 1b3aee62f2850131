// The network overlay: what the match measures, and sliders that make it worse.

import type { Match, Statistics } from 'tickseal/match';
import { colorOf, nameOf } from '../arena/arena.js';
import { byId, setRows, setShown, setText } from '../page/dom.js';
import { ROUTES } from './lobby.js';

/** Wires the overlay's button and sliders to `match`. The sliders keep their places from the last. */
export function wireNetwork(match: Match): void {
  const toggle = byId('network-toggle');
  const [delay, loss] = [byId<HTMLInputElement>('delay'), byId<HTMLInputElement>('loss')];
  toggle.onclick = () => {
    const isOpen = toggle.getAttribute('aria-expanded') !== 'true';
    toggle.setAttribute('aria-expanded', `${isOpen}`);
    setShown('network', isOpen);
  };
  const impair = (): void => {
    match.impair({ delayMs: delay.valueAsNumber, loss: loss.valueAsNumber / 100 });
    setText('delay-value', `${delay.value} ms`);
    setText('loss-value', `${loss.value}%`);
    toggle.classList.toggle('impaired', delay.valueAsNumber + loss.valueAsNumber > 0);
  };
  for (const slider of [delay, loss]) {
    slider.oninput = impair;
    // A slider with the focus would take the arrow keys from the game.
    slider.onpointerup = () => slider.blur();
  }
  impair();
}

export function renderNetwork(
  match: Match,
  { confirmed, rollbacks, deepestRollback, sealer, links }: Statistics,
): void {
  const { mode } = match.header.body.rules;
  setText(
    'statistics',
    `${confirmed} ticks sealed, ${mode === 'hosted' ? 'no rollbacks' : `${rollbacks} rollbacks (deepest ${deepestRollback})`}`,
  );
  const who =
    sealer === 'server' ? 'the server seals' : sealer === match.seat ? 'you seal' : `${nameOf(match, sealer)} seals`;
  setText('sealer', `${mode}: ${who}`);
  const rows = links.map(({ peer, route, roundTripMs, loss }) => ({
    color: peer === 'server' ? null : colorOf(peer).css,
    cells: {
      name: peer === 'server' ? 'Server' : nameOf(match, peer),
      route: peer === 'server' && route !== 'down' ? 'socket' : ROUTES[route],
      trip: route === 'down' ? '' : `${Math.round(roundTripMs)} ms`,
      lost: route === 'down' ? '' : `${Math.round(loss * 100)}%`,
    },
  }));
  setRows('links', rows);
}
