import type { Command } from "commander";
import { ApiError, isProblem, segment } from "../api/client.ts";
import { addImplied } from "../implied-kind.ts";
import type { Session } from "../session.ts";

/** A kind of thing that the API keeps, and where. */
export interface Kind {
  name: string;
  /** A kind without one is a cluster's only thing of that kind, and takes no name. */
  plural?: string;
  about: string;
  aliases?: string[];
  /** Where there is no route for reading one: the field to look for it by in the list. */
  listedBy?: string;
  /** It belongs to the deployment, and to no cluster. */
  isGlobal?: true;
}

export const kinds = {
  cluster: { name: "cluster", plural: "clusters", about: "a cluster and its settings", isGlobal: true },
  node: { name: "node", plural: "nodes", about: "a machine on the roll", aliases: ["no"] },
  token: { name: "token", plural: "tokens", about: "a join token", listedBy: "id" },
  joinRequest: {
    name: "join-request",
    plural: "join-requests",
    about: "a machine that waits for approval",
    listedBy: "id",
  },
  adminToken: {
    name: "admin-token",
    plural: "admin-tokens",
    about: "a named token for a person or a program",
    listedBy: "id",
    isGlobal: true,
  },
  event: { name: "event", plural: "events", about: "what happened, and on what evidence", aliases: ["ev"] },
  provider: { name: "provider", plural: "providers", about: "a cloud account" },
  machinePool: { name: "machine-pool", plural: "machine-pools", about: "machines that Rollcall creates and keeps" },
  machine: { name: "machine", plural: "machines", about: "a machine of a pool" },
  reservedIp: { name: "reserved-ip", about: "the control plane's reserved IP" },
  pool: { name: "pool", plural: "pools", about: "a load balancer that follows the nodes" },
  dns: { name: "dns", about: "a DNS name for the apiservers" },
  manifest: {
    name: "manifest",
    plural: "manifests",
    about: "Kubernetes objects to apply after init",
    listedBy: "name",
  },
  webhook: { name: "webhook", plural: "webhooks", about: "a receiver of alerts" },
  task: { name: "task", plural: "tasks", about: "work for an agent, and how its last try went", listedBy: "id" },
  certificate: {
    name: "certificate",
    plural: "certificates",
    about: "what expires on each node, and when",
    aliases: ["certs"],
  },
  rollout: { name: "rollout", plural: "rollouts", about: "a change that goes from node to node" },
  upgrade: { name: "upgrade", plural: "upgrades", about: "an upgrade of Kubernetes" },
  backup: { name: "backup", plural: "backups", about: "a copy of etcd and the cluster's keys" },
  backupPolicy: { name: "backup-policy", about: "when backups are taken, and where they are kept" },
  restore: { name: "restore", plural: "restores", about: "a recovery of the control plane" },
} satisfies Record<string, Kind>;

/** As with kubectl, the singular and the plural both work. */
export function kindCommand(verb: Command, kind: Kind, spelling = kind.name, isDefault = false): Command {
  const others = [kind.name, kind.plural ?? [], kind.aliases ?? []].flat().filter((word) => word !== spelling);
  const command = isDefault ? addImplied(verb, spelling) : verb.command(spelling);
  return command.aliases(others).description(kind.about);
}

/** Of the whole list, or of one by name. */
export async function pathOf(session: Session, kind: Kind, name?: string): Promise<string> {
  const rest = `/${kind.plural ?? kind.name}${name === undefined ? "" : `/${segment(name)}`}`;
  return kind.isGlobal ? `/v1${rest}` : session.path(rest);
}

function notFoundCode(kind: Kind): string {
  return `${kind.name.replaceAll("-", "_")}_not_found`;
}

/** Such as `node/worker-7`. */
export function titleOf(kind: Kind, name: string | undefined): string {
  return name === undefined ? kind.name : `${kind.name}/${name}`;
}

export async function getOne<Row>(session: Session, kind: Kind, name: string | undefined): Promise<Row> {
  const client = await session.client();
  const { listedBy } = kind;
  if (listedBy === undefined) return client.get(await pathOf(session, kind, name));
  for await (const row of client.items<Record<string, unknown>>(await pathOf(session, kind))) {
    if (row[listedBy] === name) return row as Row;
  }
  // A token may have been given in place of its id, so that is not repeated.
  const owner = kind.isGlobal ? "Rollcall" : `Cluster ${await session.cluster()}`;
  const detail = `${owner} has no ${kind.name} with that ${listedBy}.`;
  throw new ApiError(notFoundCode(kind), `${detail} See: rollcall get ${kind.plural}`, false);
}

/** Nothing, only where Rollcall says that there is no such thing. */
export async function findOne<Row>(session: Session, kind: Kind, name: string | undefined): Promise<Row | undefined> {
  try {
    return await getOne<Row>(session, kind, name);
  } catch (error) {
    if (isProblem(error, notFoundCode(kind))) return undefined;
    throw error;
  }
}
