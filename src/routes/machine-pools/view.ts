import type { Access, Operator } from "../../access/rules/scope.ts";
import type { WireMachine, WireMachinePool } from "../../api/machine-pools.ts";
import type { Cluster } from "../../db/clusters.ts";
import type { Db } from "../../db/db.ts";
import type { StoredNode } from "../../kubeadm/store.ts";
import { rfc3339 } from "../../lib/events.ts";
import { isStaying, type Machine } from "../../machine-pools/rules/machine.ts";
import { isPending, type Pool } from "../../machine-pools/rules/pool.ts";
import { readNodesOf, type StoredPool } from "../../machine-pools/store.ts";
import { statusOf } from "../../nodes/rules/health.ts";

function presentMachine(cluster: Cluster, pool: Pool, machine: Machine, node: StoredNode | undefined): WireMachine {
  const { name, providerId, phase, message, zone, digest, isMarked, isCondemned, createdAt } = machine;
  const nodeStatus = node && (node.removedAt === null ? statusOf(node, cluster.policy, Date.now()) : "Removed");
  return {
    ...{ name, providerID: providerId, state: phase, message },
    ...{ node: node?.name ?? null, nodeStatus: nodeStatus ?? null, zone },
    ...{
      upToDate: digest === pool.spec.blueprint.digest,
      replacing: isMarked || isCondemned,
      createdAt: rfc3339(createdAt),
    },
  };
}

/** User-data and the rest may hold secrets, so the read-only token learns only which fields are set. */
function shown<Value>(access: Access, fields: Record<string, Value>): Record<string, Value | "hidden"> {
  return access === "admin" ? fields : Object.fromEntries(Object.keys(fields).map((key) => [key, "hidden"]));
}

export async function presentPool(
  { services, cluster, operator: { access } }: { services: { db: Db }; cluster: Cluster; operator: Operator },
  { pool, machines }: StoredPool,
): Promise<WireMachinePool> {
  const { blueprint, ...spec } = pool.spec;
  const { proven, trial, halted, waiting, cloudError, lastFailure, strays, listedAt, ending } = pool.state;
  const nodes = new Map((await readNodesOf(services.db, cluster.name, machines)).map((node) => [node.tokenId, node]));
  return {
    name: pool.name,
    provider: pool.account,
    ...spec,
    template: shown(access, blueprint.template),
    labels: blueprint.labels,
    agentSettings: shown(access, blueprint.agentSettings),
    kubeadm: shown(access, blueprint.kubeadm),
    machines: machines
      .toSorted((a, b) => a.createdAt - b.createdAt)
      .map((machine) => presentMachine(cluster, pool, machine, nodes.get(machine.tokenId))),
    halted,
    pending: isPending(pool),
    rollingOut: trial !== null || machines.some((machine) => isStaying(machine) && machine.digest !== proven.digest),
    deleting: ending !== null,
    waiting: cluster.paused ? "The cluster is paused." : waiting,
    lastError: cloudError ?? lastFailure,
    strays: strays.map(({ name, providerId }) => ({ name, providerID: providerId })),
    listedAt: rfc3339(listedAt),
  };
}
