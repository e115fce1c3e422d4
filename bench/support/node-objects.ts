import type { Apiserver } from "./apiserver.ts";
import { addressOf } from "./rollcall.ts";

/** As a kubelet registers: with its own identity, and about as much as an agent says of its machine. */
export function createNodeObject({ client, tokens }: Apiserver, node: number): Promise<Buffer> {
  const name = `node-${node}`;
  const body = JSON.stringify({
    ...{ apiVersion: "v1", kind: "Node", metadata: { name, labels: { "kubernetes.io/hostname": name } } },
    spec: { providerID: `hcloud://${node + 1}` },
    status: { addresses: [{ type: "InternalIP", address: addressOf(node) }] },
  });
  const headers = {
    authorization: `Bearer ${tokens[node]}`,
    accept: "application/vnd.kubernetes.protobuf",
    "content-type": "application/json",
  };
  return client.send({ method: "POST", path: "/api/v1/nodes", headers, body });
}
