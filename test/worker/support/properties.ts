import * as fc from "fast-check";
import { expect } from "vitest";
import { Problem } from "../../../src/lib/problem.ts";
import { damaged, hostileText, runs } from "../../support/hostile.ts";

export const CONTROL = /[\p{Cc}\p{Zl}\p{Zp}]/u;

export const forAll = (arbitrary, check, count = 300) =>
  fc.assert(
    fc.property(arbitrary, (value) => void check(value)),
    runs(count),
  );

/** The result, or nothing for a refusal. Any other error would be a 500. */
export function outcomeOf(read) {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    expect(error.message).not.toMatch(CONTROL);
    return undefined;
  }
}

export const near = (...samples) =>
  fc.oneof(fc.constantFrom(...samples), damaged(fc.constantFrom(...samples)), hostileText);
