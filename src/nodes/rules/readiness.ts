export const SAMPLE_MS = 10 * 60_000;
export const SAMPLES_PER_DAY = 144;

/** The sweep that found the most nodes not Ready, within the ten minutes from `at`. */
export interface ReadinessSample {
  at: number;
  ready: number;
  nodes: number;
}

export function sampleStart(now: number): number {
  return now - (now % SAMPLE_MS);
}

/** The last day, oldest first. Where no sweep ran there is no sample, and nothing is known. */
export function lastDayOf(samples: ReadinessSample[], now: number): (ReadinessSample | undefined)[] {
  const byStart = new Map(samples.map((sample) => [sample.at, sample]));
  const first = sampleStart(now) - (SAMPLES_PER_DAY - 1) * SAMPLE_MS;
  return Array.from({ length: SAMPLES_PER_DAY }, (_, index) => byStart.get(first + index * SAMPLE_MS));
}
