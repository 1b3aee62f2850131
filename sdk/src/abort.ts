/** Settles with `work`, or as soon as `signal` aborts. */
export function untilDoneOrAborted(work: Promise<unknown>, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const finish = (): void => resolve();
    if (signal?.aborted) finish();
    signal?.addEventListener('abort', finish);
    void work.then(finish, reject).then(() => signal?.removeEventListener('abort', finish));
  });
}
