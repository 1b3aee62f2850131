// What a game may take from a browser and the sandbox lacks. A bundle holds only those that its game uses.

export { deepCopy as structuredClone } from '../game/copy.js';
