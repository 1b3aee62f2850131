export type { MeshOptions } from './ice.js';
export { Mesh } from './mesh.js';
