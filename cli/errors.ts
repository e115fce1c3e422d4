/** The command line is wrong, and nothing was changed. */
export class UsageError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The command has said all that there is to say, and exits with 1. */
export class QuietFailure extends Error {}
