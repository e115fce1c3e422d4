import type { Host, World } from "./world.ts";

// A node's note is true now, or gone, and whatever waits says for what.

/** These tell how something ended, and stay true. */
const OUTCOMES = /^(kubeadm failed in the phase|The retirement of)/;

export function showsWait({ note }: Host): boolean {
  return typeof note === "string" && !OUTCOMES.test(note);
}

/** For a host that has just been told to wait, or to go ahead. */
export function checkNote(world: World, host: Host, isWaiting: boolean): void {
  // A request that is served late may write its note over a later one's.
  if (!world.isInOrder) return;
  if (isWaiting && !host.note) world.violate("whatever waits says for what", `${host.title} has no note.`);
  // After a leap of the clock, it is true for a while that nobody has been heard.
  const isAllHeard = world.isUntroubled && !world.isJustAfterOutage;
  const isFalse = isWaiting ? isAllHeard && host.note?.includes("Init will not run again") : showsWait(host);
  if (isFalse) world.violate("a note is true", `${host.title} has the note: ${host.note}`);
}
