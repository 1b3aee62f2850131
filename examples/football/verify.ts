import { readFile } from 'node:fs/promises';
import { verifyReplay } from 'tickseal/verify';
import { football } from './src/game.js';

const [path = 'match.jsonl', ...keys] = process.argv.slice(2);
const { verdict, result, message } = await verifyReplay(await readFile(path), football, {
  trust: keys.length ? keys : undefined,
});
console.log(`${verdict}: ${result}\n${message}`);
process.exitCode = verdict === 'verified' ? 0 : 1;
