import { isMap } from "../../clusters/rules/kubeadm/fields.ts";
import type { Configuration } from "./configuration.ts";

/** Null where the setting is not given. */
export interface Change {
  setting: string;
  from: unknown;
  to: unknown;
}

/** The lists whose items have an identity, and the field that holds it. */
const IDENTITIES: Record<string, string> = {
  extraArgs: "name",
  kubeletExtraArgs: "name",
  extraEnvs: "name",
  extraVolumes: "name",
  files: "path",
};

export function identityOfItems(key: string): string | undefined {
  return Object.hasOwn(IDENTITIES, key) ? IDENTITIES[key] : undefined;
}

function* itemsByIdentity(list: unknown[], field: string): Generator<[string, unknown]> {
  for (const [identity, items] of Map.groupBy(list.filter(isMap), (item) => String(item[field]))) {
    const values = items.map(({ [field]: _, ...rest }) => ("value" in rest ? rest.value : rest));
    yield [identity, values.length === 1 ? values[0] : values];
  }
}

/** Deep in a section, an empty map is a value: it can switch a default off. */
function* settingsIn(value: unknown, path: string, key = ""): Generator<[string, unknown]> {
  const field = identityOfItems(key);
  if (field && Array.isArray(value)) {
    for (const [identity, item] of itemsByIdentity(value, field)) yield [`${path}[${identity}]`, item];
  } else if (isMap(value) && (Object.keys(value).length > 0 || path.split(".").length < 3)) {
    for (const [name, child] of Object.entries(value)) yield* settingsIn(child, path ? `${path}.${name}` : name, name);
  } else if (value !== undefined && value !== null) {
    yield [path, value];
  }
}

/** Setting by setting, and flag by flag, as in `kubeadm.clusterConfiguration.apiServer.extraArgs[oidc-issuer-url]`. */
export function changesBetween(before: object, after: object, prefix = ""): Change[] {
  const [from, to] = [new Map(settingsIn(before, prefix)), new Map(settingsIn(after, prefix))];
  return [...new Set([...from.keys(), ...to.keys()])]
    .sort()
    .map((setting) => ({ setting, from: from.get(setting) ?? null, to: to.get(setting) ?? null }))
    .filter((change) => JSON.stringify(change.from) !== JSON.stringify(change.to));
}

/** What differs from any of `bases`, each setting once. */
export function changesFromAny(bases: Configuration[], target: Configuration): Change[] {
  const all = bases.flatMap((base) => changesBetween(base, target, "kubeadm"));
  return [...new Map(all.map((change) => [change.setting, change])).values()];
}

/** Such as `kubeadm.clusterConfiguration`, which gives no value away. */
export function sectionsOf(changes: Change[]): string[] {
  return [...new Set(changes.map(({ setting }) => setting.split(/[.[]/, 2).join(".")))];
}
