import { byId, setShown } from '../page/dom.js';

const SCREENS = ['home', 'entering', 'queue', 'lobby', 'match'] as const;

export function showScreen(screen: (typeof SCREENS)[number]): void {
  if (document.body.dataset.screen === screen) return;
  document.body.dataset.screen = screen;
  byId<HTMLDialogElement>('invite-dialog').close();
  for (const id of SCREENS) setShown(id, id === screen);
}

/** Presses the button that leads on from the screen, if there is one: play, ready, take a seat or play again. */
export function proceed(): void {
  ['quick', 'ready', 'rematch', 'take-seat', 'take-seat-lobby']
    .map(byId)
    .find((button) => button.offsetParent !== null)
    ?.click();
}
