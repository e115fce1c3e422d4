import type { Scene } from "./blows.ts";

interface JoinRequest {
  id: string;
  name: string;
  addresses: string[];
  approvedAt: string | null;
}

/** An admin who expects each new machine, and goes by the id in its agent's log. */
export async function approveOwnMachines({ world, rollcall }: Scene): Promise<never> {
  for (; ; await world.scheduler.sleep(20_000)) {
    const waiting = world.running.filter(({ registration }) => !registration);
    if (waiting.length === 0) continue;
    const reply = await rollcall.admin<{ items: JoinRequest[] }>("GET", "/join-requests");
    for (const { id, name, addresses, approvedAt } of reply.ok ? reply.body.items : []) {
      const isOwn = waiting.some((host) => host.name === name && addresses.includes(host.machine.address));
      if (isOwn && !approvedAt) await rollcall.admin("POST", `/nodes/${name}/approve?id=${id}`);
    }
  }
}
