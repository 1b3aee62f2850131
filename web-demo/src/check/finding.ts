export type Status = 'running' | 'ok' | 'warning' | 'failed';

/** What one check saw. */
export interface Finding {
  status: Status;
  /** With its likely cause. */
  message: string;
  fix?: string;
}

/** What the page concludes from all checks. */
export type Outcome = [status: Status, headline: string, advice: string];

/** How long any one answer is waited for. */
export const TIMEOUT_MS = 10_000;

export function ok(message: string): Finding {
  return { status: 'ok', message };
}

export function warning(message: string, fix: string): Finding {
  return { status: 'warning', message, fix };
}

export function failed(message: string, fix: string): Finding {
  return { status: 'failed', message, fix };
}
