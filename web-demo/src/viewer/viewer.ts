// One open replay.

import { inputAt, type ReplayLog } from 'tickseal/verify';
import { asSentence, byId, setShown, setText } from '../page/dom.js';
import type { GameFile } from '../sandbox/messages.js';
import { freshContext } from './canvas.js';
import { bindControls, type Controlled, showControls, unbindControls } from './controls.js';
import { describeFlaw, describeUnsigned, type Pointer, pointerOf, signedTicksOf } from './faults.js';
import { drawLanes, marksOf, type InputRun } from './marks.js';
import { Playhead } from './playhead.js';
import { describeMissing, hashOf, kindNamedBy } from './game-file.js';
import { GameWorker } from './game-worker.js';
import { type Report, showBundle, showReport, showRules, showUnjudged } from './report.js';
import { showCommands, showPlayers } from './seats.js';
import { fetchGame } from './server.js';
import { drawFrame } from './renderer.js';
import { showOutcome, standingsOf } from './standings.js';

const LOADING = 'Loading the game…';
const NO_BODIES = 'This game has no picture here, since its “view” gives no bodies.';

/** Where a replay is from: the server, with its report, or a file, with its name. */
export type Source = { report: Report } | { name: string };

export class Viewer implements Controlled {
  readonly playhead: Playhead;
  readonly marks: InputRun[];
  readonly #resizes = new ResizeObserver(() => this.#resized());
  #source: Source;
  #worker: GameWorker | null = null;
  /** Why the game is not running. */
  #noGameReason = LOADING;
  #request: number | null = null;
  #tabledTick = -1;
  #isClosed = false;
  #pointer: Pointer | null = null;
  /** What the page's own playing had found when the findings were last shown. */
  #shownProgress = '';

  constructor(
    readonly log: ReplayLog,
    source: Source,
  ) {
    this.#source = source;
    this.playhead = new Playhead(log.ticks, log.tickMicros / 1000);
    this.marks = marksOf(log);
    bindControls(this);
    showRules(log);
    showBundle(null);
    byId('timeline').style.setProperty('--seats', `${log.names.length}`);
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

  judge(source: Source): void {
    this.#source = source;
    this.#showFindings();
    this.changed();
  }

  /** Whether `game` can be this replay's. A replay has only a bundle's name, which is compared once the bundle runs. */
  fits(game: GameFile): boolean {
    if (game.kind !== kindNamedBy(this.log)) return false;
    const hash = game.kind === 'module' ? this.log.module : this.#report?.bundle;
    return hash === undefined || hash === hashOf(game);
  }

  useGame(game: GameFile): void {
    if (this.#isClosed) return;
    this.#worker?.close();
    this.#worker = new GameWorker(this.log, game, () => this.#progressed());
    showBundle(game.kind === 'bundle' ? hashOf(game) : null);
    this.#progressed();
  }

  pointedTick(): number | undefined {
    return this.#pointer?.first;
  }

  changed(): void {
    if (this.#isClosed) return;
    if (!this.playhead.isPlaying) this.#worker?.want(this.playhead.tick);
    // At once, since a tap on the link can come before the next frame.
    showControls(this.playhead);
    this.#request ??= requestAnimationFrame(() => this.#draw());
  }

  close(): void {
    this.#isClosed = true;
    setShown('viewer', false);
    unbindControls();
    this.#worker?.close();
    this.#resizes.disconnect();
    cancelAnimationFrame(this.#request ?? 0);
  }

  async #loadGame(): Promise<void> {
    try {
      const game = await fetchGame(this.log);
      // A file that was dropped meanwhile stays.
      if (game && !this.#worker) return this.useGame(game);
      this.#noGameReason = describeMissing(this.log);
    } catch (error) {
      this.#noGameReason = asSentence(error);
    }
    this.changed();
  }

  #progressed(): void {
    const scan = this.#worker?.scan;
    const progress = `${scan?.isDone} ${scan?.mismatch?.tick}`;
    if (!this.#report && progress !== this.#shownProgress) this.#showFindings();
    this.#shownProgress = progress;
    this.changed();
  }

  /** What the server has found, or for a file, what this page has. */
  #showFindings(): void {
    const [log, source, report, scan] = [this.log, this.#source, this.#report, this.#worker?.scan ?? null];
    const [flaw, signedTicks] = [describeFlaw(log, report, scan), signedTicksOf(log, report)];
    if ('report' in source) showReport(source.report, log);
    else showUnjudged(source.name, scan, flaw !== '');
    setText('flaw', flaw);
    setText('unsigned', describeUnsigned(log, report));
    const standings = standingsOf(log, (report ?? scan)?.result ?? null);
    showOutcome(log, standings);
    setShown('outcome-caveat', !report && standings.winners !== null);
    showPlayers(log, this.marks, report, standings);

    const pointer = (this.#pointer = pointerOf(log, report, scan));
    for (const id of ['jump', 'pointer']) setShown(id, pointer !== null);
    setText('jump', pointer?.label ?? '');
    this.#place('--pointer', pointer?.first ?? 0);
    this.#place('--pointer-end', pointer?.last ?? 0);
    for (const id of ['unsigned-ticks', 'unsigned-key']) setShown(id, signedTicks < log.ticks);
    this.#place('--signed', signedTicks);
  }

  /** Tells the style where a tick is on the scrub bar. */
  #place(property: string, tick: number): void {
    byId('timeline').style.setProperty(property, `${100 * Math.min(1, tick / Math.max(1, this.log.ticks))}%`);
  }

  #resized(): void {
    drawLanes(byId('lanes'), this.log, this.marks);
    this.changed();
  }

  #draw(): void {
    const { playhead, log } = this;
    this.#request = null;
    playhead.advance(this.#worker?.readyUpTo ?? (this.#noGameReason === LOADING ? 0 : Infinity));
    this.#worker?.want(playhead.tick);
    this.#drawGame();
    this.#drawTimeline();
    showControls(playhead);
    if (this.#tabledTick !== playhead.tick) showCommands(log, (this.#tabledTick = playhead.tick));
    if (playhead.isPlaying) this.changed();
  }

  #drawGame(): void {
    const { tick, position, tickMs } = this.playhead;
    const { frame = null, scan = null } = this.#worker ?? {};
    const canvas = byId<HTMLCanvasElement>('stage');
    const isAbsent = this.log.names.map((_, seat) => ['away', 'left'].includes(inputAt(this.log, seat, tick)));
    if (frame)
      drawFrame(canvas, {
        frame,
        scan,
        position,
        tickMs,
        isAbsent,
        showsValues: byId<HTMLInputElement>('values').checked,
      });
    else freshContext(canvas);
    canvas.dataset.tick = `${frame?.tick ?? ''}`;
    setText('hash', frame ? `Tick ${frame.tick} has the state hash ${frame.hash}` : '');
    setText('excuse', this.#whyNotShown(tick));
  }

  #whyNotShown(tick: number): string {
    if (!this.#worker) return this.#noGameReason;
    const { scan, frame, failure, readyUpTo } = this.#worker;
    if (scan && tick <= scan.tick) return scan.isDone && !scan.bounds && frame?.bodies.length === 0 ? NO_BODIES : '';
    if (readyUpTo < Infinity) return `Playing up to tick ${tick}…`;
    return failure === null ? `The game was over at tick ${scan?.tick}.` : asSentence(new Error(failure));
  }

  #drawTimeline(): void {
    const readyUpTo = this.#worker?.readyUpTo ?? (this.#noGameReason === LOADING ? 0 : Infinity);
    this.#place('--ready', readyUpTo);
    byId('timeline').setAttribute('aria-busy', `${readyUpTo < Infinity}`);
  }
}
