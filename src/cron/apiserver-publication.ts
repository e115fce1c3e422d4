import { publishApiservers } from "../nodes/publish.ts";
import type { Reconciler } from "./reconciler.ts";

export const apiserverPublication: Reconciler = {
  name: "apiserver-publication",
  async run(services, cluster) {
    await publishApiservers(services, cluster.name);
  },
};
