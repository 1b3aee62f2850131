export type { SceneOptions, Status } from './online.js';
export { MultiplayerScene, type Sprite } from './scene.js';
