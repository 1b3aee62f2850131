import type Phaser from 'phaser';
import type { Point } from '../arena/arena.js';

export interface Label extends Point {
  text: string;
  color: string;
  /** In metres, as is the place of its centre. */
  size: number;
  alpha?: number;
}

/** The words on the field. Setting a text is slow and moving one is cheap, so each is kept while it is in use. */
export class Labels {
  readonly #texts = new Map<string, Phaser.GameObjects.Text[]>();

  constructor(private readonly scene: Phaser.Scene) {}

  /** Shows these and no others. */
  show(labels: Label[], pixelsPerMetre: number): void {
    const side = this.scene.scale.width;
    const unused = new Map(this.#texts);
    this.#texts.clear();
    for (const { text, color, size, x, y, alpha = 1 } of labels) {
      const fontSize = Math.round(size * pixelsPerMetre);
      const key = `${fontSize} ${color} ${text}`;
      const object = unused.get(key)?.pop() ?? this.#create(text, color, fontSize);
      this.#texts.set(key, [...(this.#texts.get(key) ?? []), object]);
      // On whole pixels, and within the canvas.
      const corner = (metres: number, extent: number): number =>
        Math.round(Math.max(0, Math.min(side - extent, (side - extent) / 2 + metres * pixelsPerMetre)));
      object.setPosition(corner(x, object.width), corner(y, object.height)).setAlpha(alpha);
    }
    for (const object of [...unused.values()].flat()) object.destroy();
  }

  #create(text: string, color: string, fontSize: number): Phaser.GameObjects.Text {
    const style = { color, fontSize, fontFamily: 'system-ui, sans-serif', fontStyle: 'bold', align: 'center' };
    return this.scene.add.text(0, 0, text, style).setStroke('#0b1020', fontSize / 6);
  }
}
