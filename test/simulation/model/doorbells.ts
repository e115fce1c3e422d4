import type { World } from "./world.ts";

const LOST_SHARE = 0.2;

/** The binding, as far as ringing goes. An agent's held request is not modelled: a ring reaches it, or is lost unseen. */
export function doorbellsOf(world: World): object {
  async function fetch(_url: string, { body }: { body: string }): Promise<Response> {
    const ids: string[] | null = JSON.parse(body);
    const random = world.randomFor("doorbells");
    for (const host of world.running) {
      const isMeant = ids?.some((id) => host.registration?.credential.includes(id)) ?? true;
      const isDeaf = world.has("deafDoorbells") || world.now < host.machine.cutOffUntil;
      if (!isMeant || isDeaf || random.chance(LOST_SHARE)) continue;
      world.count("doorbells rung");
      world.scheduler.after(random.between(10, 2000), () => host.beatNow());
    }
    return new Response(null, { status: 204 });
  }
  return { getByName: () => ({ fetch }) };
}
