import { execFileSync } from 'node:child_process';

/** The path of a program on PATH. A missing one fails the test. */
export function which(program) {
  return execFileSync('sh', ['-c', 'command -v "$0" || { echo "$0 is not installed" >&2; exit 1; }', program], {
    encoding: 'utf8',
  }).trim();
}
