import { type Document, isMap, isSeq, Scalar } from "yaml";
import type { CniName, CniRanges } from "../../clusters/rules/cni.ts";
import { editableYaml } from "../../lib/documents/yaml.ts";
import { Problem } from "../../lib/problem.ts";

// Sets a cluster's ranges in the maker's own manifest. Each edit says whether it found its place.

type Edit = (document: Document, ranges: CniRanges) => boolean;

function quoted(text: string): Scalar {
  return Object.assign(new Scalar(text), { type: Scalar.QUOTE_DOUBLE });
}

function editData(document: Document, key: string, change: (text: string) => string | undefined): boolean {
  const text = document.getIn(["data", key]);
  const changed = typeof text === "string" ? change(text) : undefined;
  if (changed !== undefined) document.setIn(["data", key], changed);
  return changed !== undefined;
}

const flannelNetwork: Edit = (document, { ipv4, ipv6 }) =>
  editData(document, "net-conf.json", (text) => {
    const ranges = { EnableIPv4: Boolean(ipv4), Network: ipv4, EnableIPv6: Boolean(ipv6), IPv6Network: ipv6 };
    try {
      return `${JSON.stringify({ ...JSON.parse(text), ...ranges }, null, 2)}\n`;
    } catch {
      return undefined;
    }
  });

const CALICO_IPAM = /"type":\s*"calico-ipam"/;

// It is a template, and not JSON.
const calicoFamilies: Edit = (document, { ipv6 }) =>
  editData(document, "cni_network_config", (text) => {
    if (!ipv6) return text;
    return CALICO_IPAM.test(text)
      ? text.replace(CALICO_IPAM, '$&, "assign_ipv4": "true", "assign_ipv6": "true"')
      : undefined;
  });

const calicoPools: Edit = (document, { ipv4 = "", ipv6 }) => {
  const containers = document.getIn(["spec", "template", "spec", "containers"]);
  if (!isSeq(containers)) return false;
  const container = containers.items.filter(isMap).find((each) => each.get("name") === "calico-node");
  const env = container?.get("env");
  if (!isSeq(env)) return false;
  const variables = {
    CALICO_IPV4POOL_CIDR: ipv4,
    ...(ipv6 && { CALICO_IPV6POOL_CIDR: ipv6, IP6: "autodetect", FELIX_IPV6SUPPORT: "true" }),
  };
  env.items = env.items.filter((item) => !(isMap(item) && Object.hasOwn(variables, String(item.get("name")))));
  for (const [name, value] of Object.entries(variables)) env.add(document.createNode({ name, value: quoted(value) }));
  // CrossSubnet sends bare pod addresses within a subnet, and clouds' networks drop those.
  for (const item of env.items.filter(isMap)) {
    if (/^CALICO_IPV[46]POOL_VXLAN$/.test(String(item.get("name"))) && item.get("value") === "CrossSubnet")
      item.set("value", "Always");
  }
  return true;
};

const edits: Record<CniName, Record<string, Edit>> = {
  flannel: { "ConfigMap kube-flannel-cfg": flannelNetwork },
  calico: { "ConfigMap calico-config": calicoFamilies, "DaemonSet calico-node": calicoPools },
};

/** Every document that needs no edit stays as its maker wrote it. */
export function renderCni(cni: CniName, text: string, ranges: CniRanges): string {
  const left = new Map(Object.entries(edits[cni]));
  const pieces = text.split(/(?<=^---\n)/m).map((piece) => {
    if (!/^kind: (ConfigMap|DaemonSet)$/m.test(piece)) return piece;
    // Scalars stay as they were typed: a file mode of 0644 is not the number 644.
    const document = editableYaml(piece);
    const title = `${document?.get("kind")} ${document?.getIn(["metadata", "name"])}`;
    if (!document || document.errors.length > 0 || !left.get(title)?.(document, ranges)) return piece;
    left.delete(title);
    return `${document.toString({ lineWidth: 0 })}---\n`;
  });
  const [missing] = left.keys();
  if (missing === undefined) return pieces.join("");
  throw new Problem(
    "invalid_manifest",
    `The file is not a manifest of ${cni}: it has no ${missing} to set the ranges in.`,
  );
}
