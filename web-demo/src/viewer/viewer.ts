// One open replay, or one match that is being played.

import { inputAt } from 'tickseal/verify';
import type { FullLog, LoggedAction } from '../../../sdk/src/verify/replay-log.js';
import { asSentence, byId, setShown, setText } from '../page/dom.js';
import type { GameFile } from '../sandbox/messages.js';
import { actionsSeenFrom, showActions } from './actions.js';
import { freshContext } from './canvas.js';
import { describeCommitment } from './commitment.js';
import { bindControls, type Controlled, showControls, unbindControls } from './controls.js';
import { describeFlaw, describeUnsigned, type Pointer, pointerOf, signedTicksOf } from './faults.js';
import { drawLanes, hasOpenSeats } from './lanes.js';
import { marksOf, type InputRun } from './marks.js';
import { Playhead } from './playhead.js';
import { describeMissing, hashOf, kindNamedBy } from './game-file.js';
import { GameWorker } from './game-worker.js';
import { type LiveMatch, type Report, showBundle, showLive, showReport, showRules, showUnjudged } from './report.js';
import { showCommands, showPlayers, showSeated } from './seats.js';
import { fetchGame } from './server.js';
import { drawFrame } from './renderer.js';
import { showOutcome, standingsOf } from './standings.js';
import { chosenViewpoint, chooseViewpoint, listViewpoints, showPlayerView } from './viewpoint.js';

const LOADING = 'Loading the game…';
const NO_BODIES = 'This game has no picture here, since its “view” gives no bodies.';
const ONLY_VIEWS = 'This game draws only what a seat or a watcher sees. Choose one under “Seen by”.';
const NO_SEED = 'This match cannot be played without its seed.';
/** The lanes and the list of players take a pass over the whole log, so a live match's are renewed only this often. */
const SUMMARY_MS = 500;

/** Where a log is from: the server, with its report, a file, with its name, or a match that has no replay yet. */
export type Source = { report: Report } | { name: string } | { live: LiveMatch };

export class Viewer implements Controlled {
  readonly playhead: Playhead;
  marks: InputRun[] = [];
  readonly #resizes = new ResizeObserver(() => this.#resized());
  #log: FullLog;
  #source: Source;
  #worker: GameWorker | null = null;
  /** Why the game is not running. */
  #noGameReason = LOADING;
  #request: number | null = null;
  #summaryTimer?: ReturnType<typeof setTimeout>;
  /** The tick and the viewpoint that the tables show. */
  #tabled = '';
  #isClosed = false;
  #pointer: Pointer | null = null;
  /** What the page's own playing had found when the findings were last shown. */
  #shownProgress = '';

  constructor(log: FullLog, source: Source) {
    [this.#log, this.#source] = [log, source];
    this.playhead = new Playhead(log.ticks, log.tickMicros / 1000);
    bindControls(this);
    showBundle(null);
    chooseViewpoint(null);
    byId('timeline').style.setProperty('--seats', `${log.names.length}`);
    setShown('viewer', true);
    this.show(log, source);
    this.#resizes.observe(byId('lanes'));
    this.#resizes.observe(byId('stage'));
    void this.#loadGame();
  }

  get #report(): Report | null {
    return 'report' in this.#source ? this.#source.report : null;
  }

  /** Goes on at the same tick with a later state of the same match: a new verdict, another log, or both. */
  show(log: FullLog, source: Source): void {
    const isAnother = log !== this.#log;
    [this.#log, this.#source] = [log, source];
    this.playhead.resize(log.ticks, 'live' in source && !source.live.isOver);
    setShown('link', !('name' in source));
    setShown('take-away', 'report' in source);
    setShown('upload', 'name' in source);
    if (isAnother && this.#worker) this.useGame(this.#worker.game);
    this.#showSummary();
  }

  /** Takes a live match's log, which has grown, or is another since ticks were taken back. */
  follow(log: FullLog): void {
    if (log !== this.#log) return this.show(log, this.#source);
    this.playhead.resize(log.ticks, true);
    this.#worker?.scanOn();
    this.#summaryTimer ??= setTimeout(() => this.#showSummary(), SUMMARY_MS);
    this.changed();
  }

  /** Whether `game` can be this replay's. A replay may have only a bundle's name, which is compared once it runs. */
  fits(game: GameFile): boolean {
    if (game.kind !== kindNamedBy(this.#log)) return false;
    const hash = game.kind === 'module' ? this.#log.module : (this.#log.bundle ?? this.#report?.bundle);
    return hash === undefined || hash === hashOf(game);
  }

  useGame(game: GameFile): void {
    if (this.#isClosed || !this.#log.seed) return;
    this.#worker?.close();
    this.#worker = new GameWorker(this.#log, game, 'live' in this.#source, () => this.#progressed());
    showBundle(game.kind === 'bundle' ? hashOf(game) : null);
    this.#progressed();
  }

  actions(): LoggedAction[] {
    return actionsSeenFrom(this.#log, chosenViewpoint());
  }

  /** Stops at a tick. */
  goTo(tick: number): void {
    this.playhead.pause();
    this.playhead.seek(tick);
    this.changed();
  }

  pointedTick(): number | undefined {
    return this.#pointer?.first;
  }

  changed(): void {
    if (this.#isClosed) return;
    if (!this.playhead.isPlaying) this.#worker?.want(this.playhead.tick, chosenViewpoint());
    // At once, since a tap on the link can come before the next frame.
    showControls(this);
    this.#request ??= requestAnimationFrame(() => this.#draw());
  }

  close(): void {
    this.#isClosed = true;
    setShown('viewer', false);
    unbindControls();
    this.#worker?.close();
    this.#resizes.disconnect();
    clearTimeout(this.#summaryTimer);
    cancelAnimationFrame(this.#request ?? 0);
  }

  async #loadGame(): Promise<void> {
    try {
      if (!this.#log.seed) throw new Error(NO_SEED);
      const game = await fetchGame(this.#log);
      // A file that was dropped meanwhile stays.
      if (game && !this.#worker) return this.useGame(game);
      this.#noGameReason = describeMissing(this.#log);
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

  /** All that follows from the log as a whole. */
  #showSummary(): void {
    clearTimeout(this.#summaryTimer);
    this.#summaryTimer = undefined;
    this.marks = marksOf(this.#log);
    showRules(this.#log);
    listViewpoints(this.#log);
    byId('screen').classList.toggle('open-seats', hasOpenSeats(this.#log));
    this.#showFindings();
    this.#resized();
  }

  /** What the server has found, or else what this page has. */
  #showFindings(): void {
    const [log, source, report, scan] = [this.#log, this.#source, this.#report, this.#worker?.scan ?? null];
    // Watchers get no signatures, so their lack says nothing.
    const [flaw, unsigned, signedTicks] =
      'live' in source
        ? ['', '', Infinity]
        : [describeFlaw(log, report, scan), describeUnsigned(log, report), signedTicksOf(log, report)];
    if ('report' in source) showReport(source.report, log);
    else if ('live' in source) showLive(source.live, scan);
    else showUnjudged(source.name, scan, flaw !== '');
    setText('flaw', flaw);
    setText('unsigned', unsigned);
    setText('commitment', describeCommitment(log, report));
    const standings = standingsOf(log, (report ?? scan)?.result ?? null);
    showOutcome(log, standings);
    setShown('outcome-caveat', !report && standings.winners !== null);
    showPlayers(log, this.marks, report, standings);
    this.#tabled = '';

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
    byId('timeline').style.setProperty(property, `${100 * Math.min(1, tick / Math.max(1, this.#log.ticks))}%`);
  }

  #resized(): void {
    drawLanes(byId('lanes'), this.#log, this.marks);
    this.changed();
  }

  #draw(): void {
    const [playhead, log, viewpoint] = [this.playhead, this.#log, chosenViewpoint()];
    this.#request = null;
    playhead.advance(this.#worker?.readyUpTo ?? (this.#noGameReason === LOADING ? 0 : Infinity));
    this.#worker?.want(playhead.tick, viewpoint);
    this.#drawGame();
    this.#drawTimeline();
    showControls(this);
    if (this.#tabled !== `${playhead.tick} ${viewpoint}`) {
      this.#tabled = `${playhead.tick} ${viewpoint}`;
      showActions(log, viewpoint, playhead.tick, (tick) => this.goTo(tick));
      showCommands(log, playhead.tick);
      showSeated(log, playhead.tick);
    }
    if (playhead.isPlaying) this.changed();
  }

  #drawGame(): void {
    const { tick, position, tickMs } = this.playhead;
    const { frame = null, scan = null } = this.#worker ?? {};
    const canvas = byId<HTMLCanvasElement>('stage');
    const isAbsent = this.#log.names.map((_, seat) => ['away', 'left'].includes(inputAt(this.#log, seat, tick)));
    setShown('seen-by', frame?.hasViews ?? false);
    showPlayerView(frame?.playerView ?? null, frame?.viewpoint ?? null, Boolean(scan?.bounds ?? frame?.bodies.length));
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
    if (scan && tick <= scan.tick) {
      if (!scan.isDone || scan.bounds || frame?.bodies.length !== 0 || frame.playerView !== null) return '';
      return !frame.hasViews ? NO_BODIES : frame.viewpoint === 'all' ? ONLY_VIEWS : '';
    }
    if (readyUpTo < Infinity) return `Playing up to tick ${tick}…`;
    return failure === null ? `The game was over at tick ${scan?.tick}.` : asSentence(new Error(failure));
  }

  #drawTimeline(): void {
    const readyUpTo = this.#worker?.readyUpTo ?? (this.#noGameReason === LOADING ? 0 : Infinity);
    this.#place('--ready', readyUpTo);
    byId('timeline').setAttribute('aria-busy', `${readyUpTo < Infinity}`);
  }
}
