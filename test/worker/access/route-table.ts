// Who each route is for. It is written out, and not read from the routes, so that a new route fails until it is here.

const C = "/v1/clusters/:cluster";
const each = (methods, ...paths) => methods.split(" ").flatMap((method) => paths.map((path) => `${method} ${path}`));
const under = (prefix, words) => words.split(/\s+/).map((word) => `${prefix}/${word}`);

export const routesFor = {
  anyone: [
    ...each(
      "GET",
      "/",
      "/dashboard/",
      "/healthz",
      "/agent",
      "/openapi.json",
      "/dashboard/assets/:file",
      "/dashboard/sign-in",
    ),
    "POST /dashboard/sign-out",
  ],
  "a token in its form": ["POST /dashboard/sign-in"],
  "a session": ["GET /dashboard", "GET /dashboard/search"],
  "a session for the cluster": [
    "GET /dashboard/clusters/:cluster",
    ...each("GET", ...under("/dashboard/clusters/:cluster", "events nodes/:name")),
  ],
  "join tokens": each("GET POST", "/v1/register"),
  nodes: [
    ...each(
      "GET",
      ...under("/v1", "join files/:digest manifests/:digest epoch restores/:id/backup restores/:id/instructions"),
    ),
    ...each("POST", ...under("/v1", "heartbeat join reset adopt restores/:id/nodes tasks/:id")),
    ...each("POST", ...under("/v1/tasks/:id", "nodes configuration serving-requests")),
    ...each("POST", ...under("/v1/backups/:id", "upload complete")),
    "PUT /v1/backups/:id/parts/:part",
    "POST /v1/leave",
    // It checks the cluster once it has listened, which nodes/doorbell.test.ts shows.
    `GET ${C}/doorbell`,
  ],
  "all of the cluster": [`GET ${C}/apiservers`],
  readers: each("GET", "/metrics", ...under("/v1", "clusters admin-tokens whoami audit health")),
  admins: ["POST /v1/admin-tokens", "DELETE /v1/admin-tokens/:id"],
  "readers of the cluster": each(
    "GET",
    C,
    "/http_sd/:cluster",
    ...under(
      C,
      `health tasks tokens join-requests nodes nodes/:name certificates manifests configuration/plan rollouts rollouts/:id
      upgrades upgrades/:id backup-policy backups backups/:id restores restores/:id providers providers/:name
      machine-pools machine-pools/:name reserved-ip pools pools/:name dns events webhooks webhooks/:name`,
    ),
  ),
  "admins of the cluster, and READ_TOKEN": [`GET ${C}/kubeconfigs/:id`],
  "admins of the cluster": [
    `GET ${C}/backups/:id/content`,
    `PATCH ${C}/nodes/:name`,
    `PUT ${C}/nodes/:name/role`,
    ...each(
      "POST",
      ...under(
        C,
        "diff reconcile probe check tokens nodes adopt rollouts upgrades backups backup-key restores kubeconfigs",
      ),
      ...under(C, "restores/:id/abort machines/:name/replace destroy webhooks/:name/test"),
      ...under(`${C}/nodes/:name`, "approve reclaim retire cordon drain uncordon"),
      ...under(`${C}/rollouts/:id`, "pause resume abort"),
      ...under(`${C}/upgrades/:id`, "pause resume abort"),
      ...under(`${C}/machine-pools/:name`, "rollout resume"),
    ),
    ...each("DELETE", ...under(C, "tokens/:id nodes/:name nodes/:name/retire machines/:name")),
    ...each(
      "PUT DELETE",
      ...under(C, "manifests/:name backup-policy providers/:name machine-pools/:name reserved-ip pools/:name dns"),
      `${C}/webhooks/:name`,
      C,
    ),
  ],
};
