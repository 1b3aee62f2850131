// Buttons, scrub bar and keys.

import { byId, setShown, setText } from '../page/dom.js';
import type { InputRun } from './marks.js';
import type { Playhead } from './playhead.js';
import { viewpointQuery } from './viewpoint.js';

const LEAP_MS = 5000;

export interface Controlled {
  playhead: Playhead;
  marks: InputRun[];
  /** Those that are listed. */
  actions(): { tick: number }[];
  /** The tick that the verdict names. */
  pointedTick(): number | undefined;
  /** Called after every action. */
  changed(): void;
}

/** Takes the controls over from whatever had them. */
export function bindControls(viewer: Controlled): void {
  const { playhead } = viewer;
  const [scrub, tickBox, speed] = [
    byId<HTMLInputElement>('scrub'),
    byId<HTMLInputElement>('tick'),
    byId<HTMLSelectElement>('speed'),
  ];
  const stopAt = (tick: number | undefined): void => {
    playhead.pause();
    playhead.seek(tick ?? playhead.tick);
  };
  const typedTick = (): number | undefined => (tickBox.value === '' ? undefined : tickBox.valueAsNumber);
  const shiftSpeed = (by: number): void => {
    speed.selectedIndex = Math.max(0, Math.min(speed.length - 1, speed.selectedIndex + by));
  };
  const actions = {
    play: () => (playhead.isPlaying ? playhead.pause() : playhead.play()),
    back: () => stopAt(playhead.tick - 1),
    forward: () => stopAt(playhead.tick + 1),
    'previous-mark': () => stopAt(viewer.marks.findLast(({ first }) => first < playhead.tick)?.first),
    'next-mark': () => stopAt(viewer.marks.find(({ first }) => first > playhead.tick)?.first),
    'previous-action': () => stopAt(viewer.actions().findLast(({ tick }) => tick < playhead.tick)?.tick),
    'next-action': () => stopAt(viewer.actions().find(({ tick }) => tick > playhead.tick)?.tick),
    live: () => playhead.follow(),
    jump: () => stopAt(viewer.pointedTick()),
  };
  const keys: Record<string, (() => void) | undefined> = {
    ' ': actions.play,
    ArrowLeft: actions.back,
    ArrowRight: actions.forward,
    'Shift+ArrowLeft': () => playhead.seek(playhead.tick - LEAP_MS / playhead.tickMs),
    'Shift+ArrowRight': () => playhead.seek(playhead.tick + LEAP_MS / playhead.tickMs),
    Home: () => stopAt(0),
    End: () => (playhead.isLive ? playhead.follow() : stopAt(playhead.ticks)),
    '[': actions['previous-mark'],
    ']': actions['next-mark'],
    ',': actions['previous-action'],
    '.': actions['next-action'],
    d: actions.jump,
    '-': () => shiftSpeed(-1),
    '+': () => shiftSpeed(1),
  };
  const act = (action?: () => void) => (): void => {
    action?.();
    playhead.speed = Number(speed.value);
    viewer.changed();
  };

  delete tickBox.dataset.shown;
  playhead.speed = Number(speed.value);
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = act(action);
  byId('stage').onclick = act(actions.play);
  scrub.oninput = act(() => stopAt(scrub.valueAsNumber));
  tickBox.onfocus = act(() => playhead.pause());
  // On every key, since on a phone a tap elsewhere need not take the focus, and then no `change` comes.
  tickBox.oninput = act(() => {
    stopAt(typedTick());
    tickBox.dataset.shown = `${playhead.tick}`;
  });
  tickBox.onchange = act(() => {
    stopAt(typedTick());
    delete tickBox.dataset.shown;
  });
  speed.onchange = byId('values').onchange = byId('viewpoint').onchange = act();
  document.onkeydown = (event) => {
    const action = keys[event.shiftKey && event.key.startsWith('Arrow') ? `Shift+${event.key}` : event.key];
    const ownsKey = event.key === ' ' ? 'button, summary, select, input:not(#scrub)' : 'select, #tick, #token';
    if (!action || event.ctrlKey || event.metaKey || event.altKey || (event.target as Element).matches(ownsKey)) return;
    event.preventDefault();
    act(action)();
  };
}

/** The buttons are hidden with the viewer, but the keys would go on working. */
export function unbindControls(): void {
  document.onkeydown = null;
}

export function showControls({ playhead, marks }: Controlled): void {
  const { tick, ticks, tickMs, isPlaying, isLive, isFollowing } = playhead;
  const clock = (at: number): string => {
    const seconds = Math.floor((at * tickMs) / 1000);
    return `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, '0')}`;
  };
  const [scrub, tickBox] = [byId<HTMLInputElement>('scrub'), byId<HTMLInputElement>('tick')];
  scrub.max = tickBox.max = `${ticks}`;
  scrub.value = `${tick}`;
  // What is being typed stays.
  if (tickBox.dataset.shown !== `${tick}`) tickBox.value = tickBox.dataset.shown = `${tick}`;
  byId<HTMLAnchorElement>('link').href = `?tick=${tick}${viewpointQuery()}`;
  setText('clock', `${clock(tick)} / ${clock(ticks)}`);
  byId('play').setAttribute('aria-label', isPlaying ? 'Pause' : 'Play');
  for (const id of ['previous-mark', 'next-mark']) byId<HTMLButtonElement>(id).disabled = marks.length === 0;
  setShown('live', isLive);
  byId('live').setAttribute('aria-pressed', `${isFollowing}`);
}
