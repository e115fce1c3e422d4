import { availableParallelism } from "node:os";
import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";

const bindings = {
  // Tests here send one heartbeat at a time, with nothing to group. Those of the group commit turn it on.
  HEARTBEAT_SHARDS: "0",
  ADMIN_TOKEN: "test-admin-token",
  ROLLCALL_SECRET: "test-secret",
  MIGRATIONS: await readD1Migrations("drizzle"),
};

export const inWorkerd = cloudflareTest({ wrangler: { configPath: "wrangler.toml" }, miniflare: { bindings } });

/** They play hours of a pretend cluster's life, or thousands of requests, so they run with `npm run test:long`. */
export const longStories = {
  worker: [
    "test/worker/{backups,machine-pools,maintenance,rollouts}/*.test.ts",
    "test/worker/{cost,growth}.test.ts",
    "test/worker/clouds/cloud-check.test.ts",
    "test/worker/endpoints/{external-addresses,pools,reserved-ip}.test.ts",
    "test/worker/kubeadm/{drift,etcd-membership}.test.ts",
    "test/worker/lifecycle/deadlines.test.ts",
    "test/worker/monitoring/{disasters,headcount}.test.ts",
    "test/worker/nodes/{large-cluster,long-interval}.test.ts",
    "test/worker/routes/route-properties.test.ts",
  ],
  local: ["test/local/cli/cluster-file.test.ts"],
};

export function workerProject(include: string[], exclude: string[] = []) {
  return {
    plugins: [inWorkerd],
    test: {
      name: "worker",
      // Loading the Worker again for each file takes as long as the tests. Each test starts with an empty database.
      isolate: false,
      include,
      exclude,
      setupFiles: ["test/worker/support/setup.ts"],
      testTimeout: 120_000,
    },
  };
}

export function localProject(include: string[], exclude: string[] = []) {
  return {
    test: {
      name: "local",
      isolate: false,
      include,
      exclude,
      globalSetup: ["test/local/support/shared-server.ts"],
      testTimeout: 120_000,
      hookTimeout: 120_000,
      expect: { poll: { timeout: 30_000 } },
    },
  };
}

export default defineConfig({
  test: {
    // The default leaves a core free, which on two cores doubles the time. The extra workers use what the others wait.
    maxWorkers: availableParallelism() + 2,
    projects: [
      workerProject(["test/worker/**/*.test.ts"], longStories.worker),
      localProject(["test/local/**/*.test.ts"], longStories.local),
    ],
  },
});
