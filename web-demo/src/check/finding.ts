export type Status = 'running' | 'ok' | 'warning' | 'failed';

/** What one check saw. */
export interface Finding {
  status: Status;
  /** With its likely cause. */
  message: string;
  mend?: string;
}

/** What the page concludes from all checks. */
export type Outcome = [status: Status, headline: string, advice: string];

/** How long any one answer is waited for. */
export const PATIENCE_MS = 10_000;

export function ok(message: string): Finding {
  return { status: 'ok', message };
}

export function warning(message: string, mend: string): Finding {
  return { status: 'warning', message, mend };
}

export function failed(message: string, mend: string): Finding {
  return { status: 'failed', message, mend };
}
