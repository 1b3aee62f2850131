// One open replay.

import { inputAt, type ReplayLog } from 'tickseal/verify';
import { asSentence, byId, setShown, setText } from '../dom.js';
import { freshContext } from './canvas.js';
import { bindControls, type Controlled, showControls } from './controls.js';
import { drawLanes, marksOf, type Stretch } from './marks.js';
import { Playhead } from './playhead.js';
import { Projector } from './projector.js';
import { type Pointer, pointerOf, type Report, showReport, showTerms, showUnjudged } from './report.js';
import { showCommands, showPlayers } from './seats.js';
import { fetchModule } from './server.js';
import { drawStage } from './stage.js';

const LOADING = 'Loading the game…';

/** Where a replay is from: the server, with its report, or a file, with its name. */
export type Source = { report: Report } | { name: string };

export class Viewer implements Controlled {
  readonly playhead: Playhead;
  readonly marks: Stretch[];
  readonly #resizes = new ResizeObserver(() => this.#resized());
  #source: Source;
  #projector: Projector | null = null;
  /** Why there is no projector. */
  #excuse = LOADING;
  #request: number | null = null;
  #tabledTick = -1;
  #isClosed = false;

  constructor(
    readonly log: ReplayLog,
    source: Source,
  ) {
    this.#source = source;
    this.playhead = new Playhead(log.ticks, log.tickMicros / 1000);
    this.marks = marksOf(log);
    bindControls(this);
    showTerms(log);
    byId('timeline').style.setProperty('--seats', `${log.names.length}`);
    setText('flaw', log.flaw === null ? '' : `The file is shown up to tick ${log.ticks}, and no further because of ${log.flaw}.`);
    for (const id of ['link', 'take-away']) setShown(id, 'report' in source);
    setShown('upload', 'name' in source);
    setShown('viewer', true);
    this.judge(source);
    this.#resizes.observe(byId('lanes'));
    this.#resizes.observe(byId('stage'));
    void this.#loadGame();
  }

  get #report(): Report | null {
    return 'report' in this.#source ? this.#source.report : null;
  }

  get #pointer(): Pointer | null {
    return pointerOf(this.#report, this.#projector?.survey ?? null);
  }

  judge(source: Source): void {
    this.#source = source;
    if ('report' in source) showReport(source.report);
    showPlayers(this.log, this.marks, this.#report);
    this.changed();
  }

  useModule(module: WebAssembly.Module): void {
    if (this.#isClosed) return;
    this.#projector?.close();
    this.#projector = new Projector(this.log, module, () => this.changed());
    this.changed();
  }

  pointedTick(): number | undefined {
    return this.#pointer?.tick;
  }

  changed(): void {
    if (this.#isClosed) return;
    if (!this.playhead.isPlaying) this.#projector?.want(this.playhead.tick);
    this.#request ??= requestAnimationFrame(() => this.#draw());
  }

  close(): void {
    this.#isClosed = true;
    this.#projector?.close();
    this.#resizes.disconnect();
    cancelAnimationFrame(this.#request ?? 0);
  }

  async #loadGame(): Promise<void> {
    try {
      const isScript = this.log.module.startsWith('script:');
      const module = isScript ? null : await fetchModule(this.log.module);
      if (module) return this.useModule(module);
      this.#excuse = isScript
        ? 'This is a TypeScript game, which only its own page can draw. Its commands are all here.'
        : 'This server does not have the game module. Drop its .wasm file here to see the match.';
    } catch (error) {
      this.#excuse = asSentence(error);
    }
    this.changed();
  }

  #resized(): void {
    drawLanes(byId('lanes'), this.log, this.marks);
    this.changed();
  }

  #draw(): void {
    const { playhead, log } = this;
    this.#request = null;
    playhead.advance(this.#projector?.readyUpTo ?? (this.#excuse === LOADING ? 0 : Infinity));
    this.#projector?.want(playhead.tick);
    this.#drawStage();
    this.#drawTimeline();
    showControls(playhead);
    if (this.#tabledTick !== playhead.tick) showCommands(log, (this.#tabledTick = playhead.tick));
    if ('name' in this.#source) showUnjudged(this.#source.name, this.#projector?.survey ?? null);
    byId<HTMLAnchorElement>('link').href = `?tick=${playhead.tick}`;
    if (playhead.isPlaying) this.changed();
  }

  #drawStage(): void {
    const { tick, position, tickMs } = this.playhead;
    const { frame = null, survey = null } = this.#projector ?? {};
    const canvas = byId<HTMLCanvasElement>('stage');
    const isAbsent = this.log.names.map((_, seat) => ['away', 'left'].includes(inputAt(this.log, seat, tick)));
    if (frame) drawStage(canvas, { frame, survey, position, tickMs, isAbsent, showsValues: byId<HTMLInputElement>('values').checked });
    else freshContext(canvas);
    canvas.dataset.tick = `${frame?.tick ?? ''}`;
    setText('hash', frame ? `Tick ${frame.tick} has the state hash ${frame.hash}` : '');
    setText('excuse', this.#whyNotShown(tick));
  }

  #whyNotShown(tick: number): string {
    if (!this.#projector) return this.#excuse;
    const { survey, failure, readyUpTo } = this.#projector;
    if (survey && tick <= survey.tick) return '';
    if (readyUpTo < Infinity) return `Playing up to tick ${tick}…`;
    return failure === null ? `The game was over at tick ${survey?.tick}.` : asSentence(new Error(failure));
  }

  #drawTimeline(): void {
    const [timeline, pointer] = [byId('timeline'), this.#pointer];
    const share = (tick: number): string => `${100 * Math.min(1, tick / Math.max(1, this.log.ticks))}%`;
    const readyUpTo = this.#projector?.readyUpTo ?? (this.#excuse === LOADING ? 0 : Infinity);
    timeline.style.setProperty('--ready', share(readyUpTo));
    timeline.style.setProperty('--pointer', share(pointer?.tick ?? 0));
    timeline.setAttribute('aria-busy', `${readyUpTo < Infinity}`);
    for (const id of ['jump', 'pointer']) setShown(id, pointer !== null);
    setText('jump', pointer ? `Go to the ${pointer.label}, tick ${pointer.tick}` : '');
  }
}
