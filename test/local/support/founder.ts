import { createHash } from "node:crypto";
import { expect } from "vitest";
import { server } from "./cli.ts";

const VERBS = ["report", "back-up", "prepare-restore", "start-restored", "settle-restored"];
const MEMBER = { id: "1", name: "cp1", peerUrl: "https://10.0.0.1:2380", isLearner: false, health: "healthy" };

/** The only control-plane node of a `cliCluster` whose bootstrap is kubeadm, played by the test. */
export async function founderOf(cluster) {
  const node = await cluster.boot("cp1", { role: "control-plane" });
  await node.post("/v1/join", { kubeadmVersion: "v1.34.3" });
  await node.post("/v1/join", { outcome: "done", caHash: `sha256:${"c".repeat(64)}`, memberId: MEMBER.id });
  let epoch = 0;

  const founder = {
    ...node,
    answer: (task, result) => node.post(`/v1/tasks/${task.id}`, { ok: true, ...result }),

    /** Heartbeats and reports until it is given that task. */
    async nextTask(verb) {
      let task;
      const beat = async () => {
        const reply = await node.post("/v1/heartbeat", {
          ready: true,
          apiserverReady: true,
          verbs: VERBS,
          nodeInfo: { epoch },
        });
        epoch = reply.epoch;
        for (const report of reply.tasks.filter((each) => each.verb === "report"))
          await founder.answer(report, { members: [MEMBER] });
        task = reply.tasks.find((each) => each.verb === verb);
        return task;
      };
      await expect.poll(beat, { interval: 20 }).toBeDefined();
      return task;
    },

    async complete(task, proof) {
      const { backup, recipient } = task.args;
      await node.post(`/v1/backups/${backup}/complete`, { revision: 4711, recipient, etcdVersion: "3.6.5", ...proof });
      await founder.answer(task);
    },

    async backUp(content, sha256 = createHash("sha256").update(content).digest("hex")) {
      const task = await founder.nextTask("back-up");
      const path = `/v1/backups/${task.args.backup}`;
      await node.post(`${path}/upload`);
      const headers = { authorization: `Bearer ${node.credential}` };
      const { etag } = await (
        await fetch(`${server.url}${path}/parts/1`, { method: "PUT", headers, body: content })
      ).json();
      await founder.complete(task, { etags: [etag], bytes: content.length, sha256 });
      return task.args.backup;
    },
  };
  return founder;
}
