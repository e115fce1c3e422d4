import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parseAllDocuments, stringify } from "yaml";
import { blocksOf } from "../support/manual.ts";
import { busyboxImage, GATEWAY, hurriedSettings, Lab, serveMirrors } from "./lab/index.ts";
import { mirrorSettings } from "./support/cloud-image.ts";
import { labCloud } from "./support/lab-cloud.ts";
import { ROLLCALL_PORT, startRollcall } from "./support/rollcall.ts";

const tutorial = blocksOf("docs/tutorial.md", "sh");
const guides = blocksOf("docs/guides.md", "sh");

/** The tutorial's file, with what this lab has in place of the internet. */
function clusterFile(cloud, mirror) {
  const inLab = {
    Cluster: ({ kubeadm }) => ({
      cni: undefined,
      policy: { heartbeatSeconds: 3, missedBeats: 20, goneAfterSeconds: 10 },
      kubeadm: {
        ...hurriedSettings,
        clusterConfiguration: { ...hurriedSettings.clusterConfiguration, ...kubeadm.clusterConfiguration },
        skipPhases: ["addon/kube-proxy"],
      },
    }),
    Provider: () => ({ endpoint: cloud.account().endpoint }),
    MachinePool: () => ({ agentSettings: mirrorSettings(mirror), url: `http://${GATEWAY}:${ROLLCALL_PORT}` }),
  };
  const [text] = blocksOf("docs/tutorial.md", "yaml").values();
  const documents = parseAllDocuments(text).map((document) => document.toJS());
  return documents.map((document) => stringify({ ...document, ...inLab[document.kind](document) })).join("---\n");
}

describe("the tutorial and the guides, as they are written", () => {
  const messages = [];
  let lab, rollcall, admin, cloud, folder, receiver;

  /** In the reader's folder, with the variables that earlier steps have set. The reader answers every question with yes. */
  const follow = (script) =>
    rollcall.onLaptop(
      `checkout=$PWD; cd ${folder}
      rollcall() {
        local yes=; node "$checkout/cli/main.ts" "$@" --help | grep -q -e --yes && yes=--yes
        node "$checkout/cli/main.ts" "$@" $yes
      }
      export HCLOUD_TOKEN=project-token WEBHOOK_URL=http://127.0.0.1:${receiver.address().port}
      [ ! -e variables ] || . ./variables
      { ${script.replace("--image busybox", `--image ${busyboxImage}`)} } 2>&1
      echo "KUBECONFIG=$KUBECONFIG NODE=\${NODE:-}" >variables`,
      { timeout: 900_000 },
    );
  const workers = async () => (await admin.nodes()).filter(({ role }) => role === "worker");

  beforeAll(async () => {
    lab = await Lab.open("manual");
    const [started, mirrors] = await Promise.all([startRollcall(lab), serveMirrors(lab)]);
    rollcall = started;
    admin = rollcall.cluster("prod");
    cloud = await labCloud(lab, admin, mirrors.url);
    receiver = createServer((request, response) => response.end(String(messages.push(request.method))));
    await once(receiver.listen(0, "127.0.0.1"), "listening");
    lab.onClose(() => receiver.close());
    folder = join(lab.directory, "reader");
    mkdirSync(folder);
    writeFileSync(join(folder, "cluster.yaml"), clusterFile(cloud, mirrors.url));
  });
  afterAll(() => lab.close());

  const outcomes = {
    "4. Build it": (said) => expect(said).toContain("prod.kubeconfig"),
    "5. Run a pod": (said) => expect(said).toMatch(/hello-\S+ +1\/1 +Running.*prod-workers-/),
    "6. See that it is well": (said) => expect(said).toMatch(/ok +.*control plane, nodes, certificates/),
    "Add or remove machines": async () => expect(await workers()).toHaveLength(2),
    "Take a node out of service": (said) => expect(said).toMatch(/ drained\n(.*\n)*.* uncordoned/),
    "Replace a machine": () => expect([cloud.created.size, cloud.billed().length]).toEqual([4, 3]),
    "Upgrade Kubernetes": (said) => expect(said).toContain("Upgraded to v1.34.3."),
    "Change a setting of Kubernetes": () =>
      expect
        .poll(() =>
          follow(
            "rollcall kubeconfig --file $KUBECONFIG >/dev/null 2>&1; kubectl get nodes -o jsonpath='{.items[*].status.capacity.pods}';",
          ),
        )
        .toBe("150 150 150"),
    "Renew the certificates": (said) => expect(said).toContain("Renewed the certificates."),
    "Take a backup, and go back to it": (said) => expect(said).toContain("Restored."),
    "Give someone access": (said) => expect(said).toMatch(/rca_\w+.*prod-control-plane-\w+ +\w*Ready/s),
    "Be told when something breaks": () => expect(messages).toContain("POST"),
    "7. Destroy it": () => expect(cloud.billed()).toEqual([]),
  };

  it("have an outcome here for each step but the two that test/package takes", () => {
    expect([...tutorial.keys(), ...guides.keys()].filter((step) => !outcomes[step])).toEqual([
      "1. Install the command",
      "2. Deploy Rollcall",
    ]);
  });

  it.each(Object.keys(outcomes))("%s", { timeout: 900_000 }, async (step) => {
    await outcomes[step](await follow(tutorial.get(step) ?? guides.get(step)));
  });
});
