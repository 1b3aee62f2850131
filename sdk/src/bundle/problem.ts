import { relative } from 'node:path';

/** One reason why a game cannot be bundled. */
export interface Problem {
  /** An absolute path. */
  file: string;
  /** The first is 1. */
  line?: number;
  /** The cause and the fix. */
  message: string;
}

const MAX_PROBLEMS_SHOWN = 20;

/** Its message has a line for each problem, as `FILE:LINE: MESSAGE`. */
export class BundleError extends Error {
  override readonly name = 'BundleError';

  constructor(readonly problems: Problem[]) {
    const lines = [...new Set(problems.map(describe))];
    const hidden = lines.splice(MAX_PROBLEMS_SHOWN).length;
    super([...lines, ...(hidden ? [`and ${hidden} more`] : [])].join('\n'));
  }
}

function describe({ file, line, message }: Problem): string {
  return `${relative('.', file) || '.'}${line ? `:${line}` : ''}: ${message}`;
}
