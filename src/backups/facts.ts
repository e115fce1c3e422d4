import type { Services } from "../db/services.ts";
import type { Slice } from "../kubeadm/control-plane.ts";
import { countVoters } from "../kubeadm/rules/voters.ts";
import type { Snapshot } from "../kubeadm/store.ts";
import { readNodes } from "../kubeadm/store.ts";
import { differs } from "../lib/objects.ts";
import type { Backups } from "./rules/backup.ts";
import { heldRecipients } from "./secrets.ts";
import { readGoodBackups, saveBackups } from "./store/backups.ts";
import { findRestore, saveRestore } from "./store/restores.ts";

/** Backups and the restore, as a part of a decision. It costs a cluster that is well no query, unless `readsBackups`. */
export async function loadBackups(
  services: Services,
  snapshot: Snapshot,
  readsBackups = false,
): Promise<Slice<Backups>> {
  const { db } = services;
  const {
    cluster: { name },
    state,
  } = snapshot;
  const isNeeded = readsBackups || state.restoreId !== null || countVoters(snapshot).isQuorumGone;
  const [goodBackups, recipients] = isNeeded
    ? await Promise.all([readGoodBackups(db, name), heldRecipients(services, name)])
    : [[], []];
  const before = (state.restoreId !== null && (await findRestore(db, name, state.restoreId))) || null;
  return {
    facts: {
      goodBackups,
      heldRecipients: recipients,
      restore: structuredClone(before),
      endedRestores: [],
      newOrders: [],
      backupEdits: [],
    },
    nodes: await readNodes(db, before?.nodeId ? [before.nodeId] : []),
    writes: (after) => [
      ...saveBackups(db, name, after),
      ...[...after.endedRestores, after.restore].flatMap((restore) =>
        restore && differs(restore, before) ? saveRestore(db, name, restore) : [],
      ),
    ],
  };
}
