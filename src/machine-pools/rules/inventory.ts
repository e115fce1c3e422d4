export const resourceKinds = ["machine", "reserved-ip", "node", "stray", "backup", "pool", "dns"] as const;

export interface Resource {
  kind: (typeof resourceKinds)[number];
  name: string;
  detail: string;
}

/** What destroying a cluster removes, and what it does not. */
export interface Inventory {
  deleted: Resource[];
  left: Resource[];
}
