import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { localProject, longStories, workerProject } from "../../vitest.config.ts";

export default defineConfig({
  test: {
    maxWorkers: availableParallelism(),
    projects: [
      workerProject(["test/long/fleet.test.ts", "test/released/!(command).test.ts", ...longStories.worker]),
      localProject([
        "test/long/serve.test.ts",
        "test/long/guides.test.ts",
        "test/long/local-crons.test.ts",
        "test/long/large-backup.test.ts",
        "test/long/heap.test.ts",
        "test/released/command.test.ts",
        ...longStories.local,
      ]),
    ],
  },
});
