import { byId, setShown } from '../page/dom.js';

const SCREENS = ['home', 'entering', 'lobby', 'match'] as const;

export function showScreen(screen: (typeof SCREENS)[number]): void {
  if (document.body.dataset.screen === screen) return;
  document.body.dataset.screen = screen;
  for (const id of SCREENS) setShown(id, id === screen);
}

/** Presses the button that leads on from the screen, if there is one: play, ready or play again. */
export function proceed(): void {
  ['quick', 'ready', 'rematch']
    .map(byId)
    .find((button) => button.offsetParent !== null)
    ?.click();
}
