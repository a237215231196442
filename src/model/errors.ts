/** An error that the operator can act on: what happened, and what to do next. */
export class QuorateError extends Error {
  constructor(
    message: string,
    readonly fix: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** quorate declined to act, and nothing was changed. */
export class Refusal extends QuorateError {}

/** A command or request was sent, and no answer came: it may or may not have taken effect. */
export class OutcomeUnknown extends QuorateError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
