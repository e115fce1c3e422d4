import { route, standIn } from "./stand-in.ts";

const failure = (status, kind = "computeFault", headers = {}) =>
  Response.json({ [kind]: { code: status, message: kind } }, { status, headers });
const unauthorized = () => Response.json({ error: { code: 401, title: "Unauthorized", message: "" } }, { status: 401 });

function keystone({ identity, scope }, computeUrl) {
  const { application_credential: application, password } = identity;
  const [who, secret] = application
    ? [application.id, application.secret]
    : [password.user.name, password.user.password];
  const isScoped = application ? !scope : password.user.domain && (scope.project.id || scope.project.domain);
  if (secret !== "openstack-secret" || !isScoped || !identity[identity.methods[0]]) return unauthorized();
  const endpoints = [
    { interface: "internal", region: "RegionOne", url: "http://127.0.0.1:9/v2.1" },
    { interface: "public", region: "RegionTwo", url: "http://127.0.0.1:9/v2.1" },
    { interface: "public", region: "RegionOne", url: computeUrl },
  ];
  const token = {
    project: { id: who },
    catalog: [
      { type: "image", endpoints: [] },
      { type: "compute", endpoints },
    ],
  };
  return Response.json({ token }, { status: 201, headers: { "x-subject-token": `token-of-${who}` } });
}

function rackspaceIdentity({ "RAX-KSKEY:apiKeyCredentials": { username, apiKey } }, computeUrl) {
  if (apiKey !== "openstack-secret") return failure(401, "unauthorized");
  const serviceCatalog = [
    { name: "cloudServers", type: "compute", endpoints: [{ publicURL: "http://127.0.0.1:9/v1.0" }] },
    { name: "cloudServersOpenStack", type: "compute", endpoints: [{ region: "DFW", publicURL: computeUrl }] },
  ];
  return Response.json({ access: { token: { id: `token-of-${username}`, tenant: { id: username } }, serviceCatalog } });
}

function nova(call, servers) {
  return route(call, {
    "GET /compute/servers/detail"() {
      const { searchParams } = call.url;
      const start = servers.findIndex(({ id }) => id === searchParams.get("marker")) + 1;
      // An operator's own limit on the size of a page. A full page has a link, even when it is the last.
      const size = Math.min(Number(searchParams.get("limit")), 250);
      const page = servers.slice(start, start + size);
      const links = page.length === size ? [{ rel: "next", href: "http://127.0.0.1:9/servers/detail" }] : undefined;
      return Response.json({ servers: page, servers_links: links });
    },
    "GET /compute/servers/(.+)"(id) {
      const server = servers.find((candidate) => candidate.id === id);
      return server ? Response.json({ server }) : failure(404, "itemNotFound");
    },
  });
}

const networksOf = (addr) => (addr ? { private: [{ addr, version: 4 }] } : {});

const cloudWith = (accountFor) => (origin) =>
  standIn(origin, (cloud) => ({
    states: {
      running: ["ACTIVE"],
      stopped: ["SHUTOFF", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "SOFT_DELETED"],
      terminated: ["DELETED"],
      transitional: ["BUILD", "REBOOT", "ERROR", "UNKNOWN"],
    },
    computeUrl: `${origin}/compute`,
    failure,
    id: (n) => `00000000-0000-4000-8000-${String(n).padStart(12, "0")}`,
    providerIDOf: (id) => `openstack:///${id}`,
    account: (who = "owner") => ({
      type: "openstack",
      ...accountFor(origin, who, who === "forged" ? "forged-secret" : "openstack-secret"),
    }),
    answer(call) {
      if (call.isSignIn) {
        return route(call, {
          "POST /v3/auth/tokens": () => keystone(call.body.auth, cloud.computeUrl),
          "POST /v2.0/tokens": () => rackspaceIdentity(call.body.auth, cloud.computeUrl),
        });
      }
      const visible = { "token-of-owner": cloud.machines, "token-of-stranger": [] }[call.headers.get("x-auth-token")];
      return visible
        ? nova(
            call,
            [...visible].map(([id, status]) => ({ id, status, addresses: networksOf(cloud.addresses.get(id)) })),
          )
        : unauthorized();
    },
  }));

export const openstack = cloudWith((origin, id, secret) => ({
  region: "RegionOne",
  credentials: { auth_url: origin, application_credential_id: id, application_credential_secret: secret },
}));

export const rackspace = cloudWith((origin, username, api_key) => ({
  credentials: { auth_url: `${origin}/v2.0/`, username, api_key },
}));
