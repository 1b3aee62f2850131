// The script of the sandbox's frame. It starts the worker, which takes on the frame's opaque origin and its policy.

/** The build fills it in, so that the frame's policy need allow no request at all. */
declare const WORKER_SOURCE: string;

onmessage = ({ source, ports: [requests, alarms] }) => {
  if (source !== parent || !requests || !alarms) return;
  // A classic worker, since Chromium starts no module worker from an opaque origin.
  const worker = new Worker(URL.createObjectURL(new Blob([WORKER_SOURCE], { type: 'text/javascript' })));
  // At the first, since this frame may share the page's thread, and more may be on their way.
  worker.onmessage = worker.onerror = ({ type }: Event) => {
    worker.terminate();
    alarms.postMessage(type);
  };
  worker.postMessage(null, [requests]);
};
