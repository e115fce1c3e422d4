import { asNode, type Rollcall, register } from "./rollcall.ts";

export const TOOLS = { kubeadmVersion: "v1.34.3", kubeletVersion: "v1.34.3" };
export const DONE = { outcome: "done", caHash: `sha256:${"c".repeat(64)}` };
const FOUNDER = 60_000;

/** A kubeadm cluster whose steward has made a bootstrap token, and then says no more. No Kubernetes is behind it. */
export async function foundCluster(
  { client, admin, createCluster }: Pick<Rollcall, "client" | "admin" | "createCluster">,
  name: string,
  settings: object = {},
) {
  const workerToken = await createCluster(name, { bootstrap: "kubeadm", podCIDRs: ["10.0.0.0/11"], ...settings });
  const { credential } = await register(
    client,
    (await admin("POST", `${name}/tokens`, { role: "control-plane" })).token,
    FOUNDER,
  );
  const post = (path: string, body: object) => asNode(client, credential, path, body);
  const beat = (through = client) =>
    asNode(through, credential, "/v1/heartbeat", {
      ready: true,
      apiserverReady: true,
      verbs: ["report", "create-token"],
    });
  await post("/v1/join", TOOLS);
  await post("/v1/join", DONE);
  for (let { tasks } = await beat(); tasks.length > 0; )
    ({ tasks } = await post(`/v1/tasks/${tasks[0].id}`, { ok: true }));
  return { workerToken, beat };
}
