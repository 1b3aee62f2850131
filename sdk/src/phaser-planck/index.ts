export type { SceneOptions, Sprite, Status } from '../phaser/index.js';
export { PlanckMultiplayerScene } from './scene.js';
