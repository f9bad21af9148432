export interface Options {
  /** The `sayso` binary. Without it, `SAYSO_BIN` names it, or else it is looked for on the `PATH`. */
  binary?: string;
  /** Aborting takes a waiting call out of the queue, and denies it. */
  signal?: AbortSignal;
}

export function binaryOf(options: Options): string {
  return options.binary ?? process.env.SAYSO_BIN ?? "sayso";
}

export function failureMessage(cause: unknown): string {
  const why = cause instanceof Error ? cause.message : String(cause);
  return `Sayso could not check this call, so it was denied: ${why}`;
}
