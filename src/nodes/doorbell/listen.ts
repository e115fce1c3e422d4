import type { Services } from "../../db/services.ts";
import { limits } from "../../lib/limits.ts";
import { within } from "../../lib/overload.ts";
import { Problem } from "../../lib/problem.ts";
import { getOwnNode } from "../own-node.ts";
import { readNews } from "../store/news.ts";
import { DOORBELL_ORIGIN } from "./ring.ts";

export interface Listener {
  cluster: string;
  nodeId: string;
  /** What the node's last heartbeat was told. */
  apiserversVersion: number;
}

/** Resolves to whether there is news. Meanwhile it calls `keepAlive`, and stops when that says that the agent has gone. */
export type Wait = (keepAlive: () => Promise<boolean>) => Promise<boolean>;

const NORMAL_CLOSURE = 1000;

async function connect({ doorbellOf }: Services, { cluster, nodeId }: Listener): Promise<WebSocket> {
  if (!doorbellOf) throw new Problem("not_configured", "This deployment has no DOORBELLS binding. Deploy it again.");
  const { webSocket } = await doorbellOf(cluster).fetch(`${DOORBELL_ORIGIN}/${nodeId}`, {
    headers: { upgrade: "websocket" },
  });
  if (!webSocket) throw new Error("The doorbells' object gave no socket.");
  return webSocket;
}

/** True once it has rung, and false once the socket is lost. Either comes at a random time, since a crowd shares it. */
function outcomeOf(socket: WebSocket): Promise<boolean> {
  return new Promise((resolve) => {
    const settle = (isRung: boolean, spreadMs: number): void =>
      void setTimeout(resolve, Math.random() * spreadMs, isRung);
    socket.addEventListener("message", ({ data }) => settle(true, Number(data)));
    for (const loss of ["close", "error"] as const) {
      socket.addEventListener(loss, () => settle(false, limits.doorbellReturnSeconds * 1000));
    }
    socket.accept();
  });
}

async function hasNews({ db }: Services, listener: Listener): Promise<boolean> {
  const news = await readNews(db, listener.nodeId);
  const { cluster } = news ?? (await getOwnNode(db, listener.nodeId));
  if (cluster !== listener.cluster) throw new Problem("wrong_cluster", `This node belongs to the cluster ${cluster}.`);
  return !news || news.isCalledFor || news.apiserversVersion !== listener.apiserversVersion;
}

async function hold(outcome: Promise<boolean>, keepAlive: () => Promise<boolean>): Promise<boolean> {
  // Of different lengths, so that agents that came together come back apart.
  const turns = (limits.doorbellSeconds * (1 - Math.random() / 10)) / limits.doorbellKeepAliveSeconds;
  for (let turn = 0; turn < turns && (await keepAlive()); turn++) {
    const isRung = await within(limits.doorbellKeepAliveSeconds, outcome);
    if (isRung !== "late") return isRung;
  }
  return false;
}

/** It listens before it looks, so news is either found in the database or rung for. */
export async function listen(services: Services, listener: Listener): Promise<Wait> {
  const socket = await connect(services, listener);
  const outcome = outcomeOf(socket);
  const hangUp = (): void => void (socket.readyState === WebSocket.OPEN && socket.close(NORMAL_CLOSURE));
  try {
    const isWaiting = await hasNews(services, listener);
    return (keepAlive) => (isWaiting ? Promise.resolve(true) : hold(outcome, keepAlive)).finally(hangUp);
  } catch (error) {
    hangUp();
    throw error;
  }
}
