import { createRouter } from "../router.ts";
import { machineRoutes } from "./machines.ts";
import { poolRoutes } from "./pools.ts";

export const machinePoolRoutes = createRouter().route("/", poolRoutes).route("/", machineRoutes);
