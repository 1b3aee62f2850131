// A secret match while it is played. The page has no log of it, and so shows only the present, as watchers see it.

import type { SignedHeader } from 'tickseal/rooms';
import type { PublicView } from 'tickseal/verify';
import { colorOf, displayName } from '../arena/arena.js';
import { byId, setRows, setShown, setText } from '../page/dom.js';
import { type Bounds, enclose } from './bounds.js';
import { drawFrame } from './renderer.js';
import { showBundle, showLive, showRules } from './report.js';
import { showPlayerView } from './viewpoint.js';

const SECRET =
  'This match is secret: the server has committed to its seed, and until the end shows only what everybody may see.';
const NOTHING_PUBLIC = 'This game shows its watchers nothing.';

export class PublicViewer {
  readonly #header: SignedHeader['body'];
  readonly #resizes = new ResizeObserver(() => this.#draw());
  #view?: PublicView;
  #json: string | null = null;
  /** Of all that has been drawn, so that the picture keeps its scale. */
  #bounds: Bounds | null = null;

  constructor({ body }: SignedHeader) {
    this.#header = body;
    byId('viewer').classList.add('public-view');
    setShown('viewer', true);
    setShown('take-away', false);
    showBundle(null);
    setText('commitment', SECRET);
    this.showState(false);
    this.#resizes.observe(byId('stage'));
  }

  show(view: PublicView): void {
    if (view.playerView !== this.#view?.playerView) this.#json = JSON.stringify(view.playerView) ?? null;
    this.#view = view;
    this.#bounds = enclose(this.#bounds, view.bodies);
    showRules({ ...this.#header.rules, ticks: view.tick });
    setRows(
      'players',
      view.names.map((name, seat) => ({
        color: name === null ? null : colorOf(seat).css,
        cells: { name: name === null ? 'Nobody' : displayName(name, seat), note: `seat ${seat}` },
      })),
    );
    showPlayerView(this.#json, null, this.#bounds !== null);
    setText('excuse', this.#json === null && !this.#bounds ? NOTHING_PUBLIC : '');
    this.#draw();
  }

  showState(isOver: boolean): void {
    showLive({ id: this.#header.match, delayMs: this.#header.watchDelayMs ?? 0, isOver }, null);
  }

  close(): void {
    this.#resizes.disconnect();
    byId('viewer').classList.remove('public-view');
    setShown('viewer', false);
  }

  #draw(): void {
    if (!this.#view) return;
    const [{ tick, bodies }, canvas] = [this.#view, byId<HTMLCanvasElement>('stage')];
    drawFrame(canvas, {
      frame: { tick, before: bodies, bodies },
      scan: { bounds: this.#bounds, events: [] },
      position: tick,
      tickMs: this.#header.rules.tickMicros / 1000,
      isAbsent: [],
      showsValues: false,
    });
    canvas.dataset.tick = `${tick}`;
  }
}
