export const documentKinds = [
  "cluster",
  "provider",
  "backup-policy",
  "manifest",
  "reserved-ip",
  "pool",
  "dns",
  "machine-pool",
] as const;
export type DocumentKind = (typeof documentKinds)[number];
