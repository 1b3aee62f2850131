export type { SceneOptions, Status } from './options.js';
export { MultiplayerScene, type Sprite } from './scene.js';
