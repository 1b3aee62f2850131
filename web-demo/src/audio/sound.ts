// The page's sounds, made by oscillators so that there is nothing to download.

import { byId } from '../page/dom.js';
import { storedMute } from '../page/storage.js';

interface Tune {
  wave: OscillatorType;
  /** In hertz, one after another. */
  notes: number[];
  /** From one note to the next, in seconds. Each rings for twice that. */
  step: number;
  volume: number;
  /** By what factor each note's pitch slides. */
  slide?: number;
}

const TUNES = {
  count: { wave: 'sine', notes: [440], step: 0.08, volume: 0.2 },
  go: { wave: 'sine', notes: [880], step: 0.2, volume: 0.2 },
  dash: { wave: 'sawtooth', notes: [420], step: 0.08, volume: 0.07, slide: 0.25 },
  rivalDash: { wave: 'sawtooth', notes: [260], step: 0.06, volume: 0.02, slide: 0.3 },
  goal: { wave: 'triangle', notes: [523, 784], step: 0.09, volume: 0.25 },
  goldenGoal: { wave: 'triangle', notes: [523, 659, 784, 1047], step: 0.08, volume: 0.25 },
  rivalGoal: { wave: 'triangle', notes: [262, 196], step: 0.08, volume: 0.12 },
  win: { wave: 'triangle', notes: [523, 659, 784, 1047, 784, 1047], step: 0.13, volume: 0.25 },
  end: { wave: 'triangle', notes: [392, 330, 262], step: 0.18, volume: 0.2 },
} satisfies Record<string, Tune>;

let context: AudioContext | undefined;

function isMuted(): boolean {
  return storedMute.read() === '1';
}

/** Wires the mute button, and waits for the gesture that a browser wants before it makes a sound. */
export function setUpSound(): void {
  const button = byId('mute');
  button.setAttribute('aria-pressed', `${isMuted()}`);
  button.onclick = () => {
    storedMute.write(isMuted() ? '' : '1');
    button.setAttribute('aria-pressed', `${isMuted()}`);
  };
  const wake = (): void => {
    if (!isMuted() && context?.state !== 'running') void (context ??= new AudioContext()).resume();
  };
  for (const gesture of ['click', 'pointerup', 'keydown']) addEventListener(gesture, wake);
}

export function playSound(name: keyof typeof TUNES): void {
  if (context?.state !== 'running' || isMuted() || document.hidden) return;
  const { wave, notes, step, volume, slide = 1 }: Tune = TUNES[name];
  for (const [index, frequency] of notes.entries()) {
    const start = context.currentTime + index * step;
    const end = start + 2 * step;
    const oscillator = new OscillatorNode(context, { type: wave });
    const envelope = new GainNode(context, { gain: 0 });
    oscillator.frequency.setValueAtTime(frequency, start).exponentialRampToValueAtTime(frequency * slide, end);
    envelope.gain
      .setValueAtTime(0, start)
      .linearRampToValueAtTime(volume, start + 0.005)
      .exponentialRampToValueAtTime(0.001, end);
    oscillator.connect(envelope).connect(context.destination);
    oscillator.start(start);
    oscillator.stop(end);
  }
}
