import { exportPKCS8, generateKeyPair, jwtVerify } from "jose";
import { bearerOf, route, slice, standIn } from "./stand-in.ts";

const newKey = () => generateKeyPair("RS256", { extractable: true });
const [key, forgedKey] = await Promise.all([newKey(), newKey()]);
const [PEM, FORGED_PEM] = await Promise.all([key, forgedKey].map(({ privateKey }) => exportPKCS8(privateKey)));

const ZONE = "us-east1-b";
const urlOf = (name) => `https://www.googleapis.com/compute/v1/projects/owner/zones/${ZONE}/instances/${name}`;

const failure = (status, reason = "backendError", headers = {}, message = reason) =>
  Response.json({ error: { code: status, message, errors: [{ reason, message }] } }, { status, headers });
const notFound = (resource) => failure(404, "notFound", {}, `The resource '${resource}' was not found`);

async function signIn({ form }, audience) {
  const verified = await jwtVerify(form.get("assertion") ?? "", key.publicKey, { audience }).catch(() => undefined);
  const isGrant = form.get("grant_type") === "urn:ietf:params:oauth:grant-type:jwt-bearer";
  if (!isGrant || !verified?.payload.scope.endsWith("/auth/compute")) {
    return Response.json({ error: "invalid_grant" }, { status: 400 });
  }
  return Response.json({ access_token: `token-of-${verified.payload.iss.split("@")[0]}`, expires_in: 3599 });
}

/** Without `returnPartialSuccess`, a place that is out of order fails the whole list. */
function aggregated(name, all, scopeOf, down, { searchParams }) {
  if (down && searchParams.get("returnPartialSuccess") !== "true") return failure(503);
  const { items, next } = slice(
    all.filter((item) => scopeOf(item) !== down),
    searchParams.get("pageToken"),
    Math.min(Number(searchParams.get("maxResults")), 500),
  );
  const lists = Object.entries(Object.groupBy(items, scopeOf)).map(([scope, list]) => [scope, { [name]: list }]);
  return Response.json({
    kind: `compute#${name === "instances" ? "instance" : "address"}AggregatedList`,
    items: { "zones/asia-east1-a": { warning: { code: "NO_RESULTS_ON_PAGE" } }, ...Object.fromEntries(lists) },
    unreachables: down && [down],
    nextPageToken: next?.toString(),
  });
}

/** A change is accepted at once. Whether it worked shows only in its operation. */
function changeRoutes(cloud, { url, body }) {
  const operation = (errorCode) => {
    cloud.outcome = errorCode ? { error: { errors: [{ code: errorCode }] }, httpErrorStatusCode: 400 } : {};
    return Response.json({ name: "operation-1", status: "RUNNING" });
  };
  const named = (name) => cloud.ips.find(({ tag }) => tag === name);
  const instances = body.instances?.map(({ instance }) => instance.split("/").pop());
  return {
    "GET .*/(?:zones|regions)/[\\w-]+/operations/operation-1": () =>
      Response.json({ name: "operation-1", status: "DONE", ...cloud.outcome }),
    "GET .*/operations/slow": () => failure(503),
    "POST .*/regions/us-east1/addresses": () =>
      named(body.name) ? failure(409, "alreadyExists") : operation(void cloud.reserve({ tag: body.name })),
    "DELETE .*/regions/us-east1/addresses/(.+)": (name) =>
      named(name).machine ? failure(400, "resourceInUseByAnotherResource") : operation(cloud.release(named(name))),
    "POST .*/instances/(.+)/deleteAccessConfig"(name) {
      if (url.searchParams.get("accessConfig") !== cloud.configName(name) || cloud.cutOff.has(name))
        return failure(400, "invalid");
      const finish = () => {
        cloud.cutOff.add(name);
        for (const ip of cloud.ips) if (ip.machine === name) ip.machine = null;
      };
      if (!cloud.slowDeletions) return operation(finish());
      cloud.slowDeletions.push(finish);
      return Response.json({ name: "slow", status: "RUNNING" });
    },
    "POST .*/instances/(.+)/addAccessConfig"(name) {
      const ip = cloud.ips.find(({ address }) => address === body.natIP);
      if (!cloud.cutOff.has(name) || ip?.machine || ip?.addressType === "INTERNAL") return operation("INVALID_USAGE");
      cloud.cutOff.delete(name);
      cloud.configNames.set(name, body.name);
      if (ip) ip.machine = name;
      return operation();
    },
    "POST .*/regions/us-east1/targetPools/web/addInstance": () => operation(!cloud.admit(instances) && "INVALID_USAGE"),
    "POST .*/regions/us-east1/targetPools/web/removeInstance": () => operation(cloud.evict(instances)),
  };
}

/** Each key reaches the project of its own name, and only `owner` has machines. */
export const gce = (origin) =>
  standIn(origin, (cloud) => ({
    states: {
      running: ["RUNNING"],
      stopped: ["TERMINATED", "STOPPED", "SUSPENDED"],
      transitional: ["PROVISIONING", "STAGING", "REPAIRING", "STOPPING"],
    },
    /** While this is a list, deletions of access configs wait in it, and their operations cannot be read. */
    slowDeletions: undefined,
    configNames: new Map(),
    configName: (machine) => cloud.configNames.get(machine) ?? "external-nat",
    balancer: "us-east1/web",
    failure,
    notFound,
    id: (n) => `vm-${n}`,
    zoneOf: (id) => cloud.zones.get(id) ?? ZONE,
    otherZone: "us-east1-c",
    downRegion: undefined,
    providerIDOf: (id) => `gce://owner/${cloud.zoneOf(id)}/${id}`,
    account: (who = "owner") => ({
      ...{ type: "gce", endpoint: `${origin}/compute/v1` },
      credentials: {
        ...{
          type: "service_account",
          project_id: who === "forged" ? "owner" : who,
          client_id: "1",
          private_key_id: "k1",
          token_uri: `${origin}/token`,
        },
        ...{ client_email: `${who}@${who}.iam.gserviceaccount.com`, private_key: who === "forged" ? FORGED_PEM : PEM },
      },
    }),
    answer(call) {
      if (call.isSignIn) return signIn(call, `${origin}/token`);
      const [, project] = /^\/compute\/v1\/projects\/(\w+)\//.exec(call.url.pathname) ?? [];
      if (bearerOf(call) !== `token-of-${project}`) return failure(401, "authError");
      const downZone = cloud.downZone && `zones/${cloud.downZone}`;
      const downRegion = cloud.downRegion && `regions/${cloud.downRegion}`;
      if ([downZone, downRegion].some((down) => down && call.url.pathname.includes(`/${down}/`))) return failure(503);
      const scopeOf = ({ name }) => `zones/${cloud.zoneOf(name)}`;
      const instances = [...(project === "owner" ? cloud.machines : [])].map(([name, status]) => ({
        ...{ name, status },
        networkInterfaces: [{ name: "nic0", networkIP: cloud.addresses.get(name) }],
      }));
      const addresses = cloud.ips.map(({ tag, address, machine, addressType = "EXTERNAL" }) => ({
        ...{ name: tag, address, addressType, networkTier: "PREMIUM", status: machine ? "IN_USE" : "RESERVED" },
        users: machine ? [urlOf(machine)] : undefined,
      }));
      return route(call, {
        "GET .*/aggregated/instances": () => aggregated("instances", instances, scopeOf, downZone, call.url),
        "GET .*/aggregated/addresses": () =>
          aggregated("addresses", addresses, () => "regions/us-east1", downRegion, call.url),
        "GET /compute/v1/(.*/zones/[\\w-]+/instances/(.+))"(resource, name) {
          const instance = instances.find((candidate) => candidate.name === name);
          const natIP = cloud.externalAddress(name);
          const accessConfigs = natIP && [{ name: cloud.configName(name), natIP }];
          return instance
            ? Response.json({ ...instance, networkInterfaces: [{ name: "nic0", accessConfigs }] })
            : notFound(resource);
        },
        "GET .*/regions/us-east1/addresses": () => Response.json({ kind: "compute#addressList", items: addresses }),
        "GET .*/regions/us-east1/addresses/(.+)": (name) =>
          Response.json(addresses.find((address) => address.name === name)),
        "GET .*/regions/us-east1/targetPools/web": () =>
          Response.json({ name: "web", instances: [...cloud.pool.targets].map(urlOf) }),
        ...changeRoutes(cloud, call),
      });
    },
  }));
