import { bearerOf, route, slice, standIn } from "./stand-in.ts";

const COMPUTE = "/subscriptions/owner/resourceGroups/prod/providers/Microsoft.Compute";
const SCALE_SET = `${COMPUTE}/virtualMachineScaleSets/pool`;

const failure = (status, code = "InternalServerError", headers = {}) =>
  Response.json({ error: { code, message: code } }, { status, headers });

function signIn({ url, form }) {
  const isRight =
    url.pathname === "/tenant/oauth2/v2.0/token" &&
    form.get("grant_type") === "client_credentials" &&
    form.get("scope") === "https://management.azure.com/.default" &&
    form.get("client_secret") === "azure-secret";
  if (!isRight) return Response.json({ error: "invalid_client" }, { status: 401 });
  return Response.json({ token_type: "Bearer", access_token: `token-of-${form.get("client_id")}` });
}

function list(all, url) {
  const { items, next } = slice(all, url.searchParams.get("$skiptoken"), 50);
  // The real link is to the vendor's host, whatever the endpoint. This one is to a port where nothing listens.
  const link = new URL(`http://127.0.0.1:9${url.pathname}${url.search}`);
  link.searchParams.set("$skiptoken", `${next}`);
  return Response.json({ value: items, nextLink: next && link.href });
}

/** A state is a power state, and then a provisioning state if that is not `succeeded`. Even machines are in a scale set. */
export const azure = (origin) =>
  standIn(origin, (cloud) => ({
    states: {
      running: ["running", "running updating"],
      stopped: ["stopped", "deallocated"],
      transitional: ["starting", "deallocating", "stopped creating", "stopped deleting", ""],
    },
    failure,
    id: (n) => (n % 2 === 0 ? `${SCALE_SET}/virtualMachines/${n}` : `${COMPUTE}/virtualMachines/VM-${n}`),
    providerIDOf: (id) => `azure://${id}`,
    account: (who = "owner") => ({
      ...{ type: "azure", endpoint: origin },
      credentials: {
        ...{
          tenantId: "tenant",
          clientId: who,
          subscriptionId: who === "forged" ? "owner" : who,
          activeDirectoryEndpointUrl: origin,
        },
        ...{ clientSecret: who === "forged" ? "forged-secret" : "azure-secret", galleryEndpointUrl: "unused" },
      },
    }),
    answer(call) {
      if (call.isSignIn) return signIn(call);
      const { pathname, searchParams } = call.url;
      const subscription = pathname.split("/")[2];
      if (bearerOf(call) !== `token-of-${subscription}`) return failure(403, "AuthorizationFailed");
      if (!searchParams.has("api-version")) return failure(400, "MissingApiVersionParameter");

      const hasView = searchParams.get("statusOnly") === "true" || searchParams.get("$expand") === "instanceView";
      const machines = [...(subscription === "owner" ? cloud.machines : [])].map(([id, state]) => {
        const [power, provisioning = "succeeded"] = state.split(" ");
        const statuses = [
          { code: `ProvisioningState/${provisioning}` },
          ...(power ? [{ code: `PowerState/${power}` }] : []),
        ];
        return { id: id.replace("/prod/", "/PROD/"), properties: hasView ? { instanceView: { statuses } } : {} };
      });
      const inSet = (wanted) => machines.filter(({ id }) => id.includes("ScaleSets") === wanted);
      const sets = [
        { id: SCALE_SET, properties: { orchestrationMode: "Uniform" } },
        { id: `${SCALE_SET}-flexible`, properties: { orchestrationMode: "Flexible" } },
      ];
      const interfaces = (isInSet) =>
        [...cloud.addresses]
          .filter(([id]) => id.includes("ScaleSets") === isInSet)
          .map(([id, privateIPAddress]) => ({
            properties: { virtualMachine: { id }, ipConfigurations: [{ properties: { privateIPAddress } }] },
          }));
      return route(call, {
        "GET /subscriptions/\\w+/providers/Microsoft.Network/networkInterfaces": () =>
          list(interfaces(false), call.url),
        [`GET ${SCALE_SET}/networkInterfaces`]: () => list(interfaces(true), call.url),
        "GET /subscriptions/\\w+/providers/Microsoft.Compute/virtualMachines": () => list(inSet(false), call.url),
        "GET /subscriptions/\\w+/providers/Microsoft.Compute/virtualMachineScaleSets": () =>
          list(subscription === "owner" ? sets : [], call.url),
        [`GET ${SCALE_SET}/virtualMachines`]: () => list(inSet(true), call.url),
        [`GET ${COMPUTE}/.*virtualMachines/.+`]() {
          const machine = machines.find(({ id }) => id.toLowerCase() === pathname.toLowerCase());
          return machine
            ? Response.json(machine)
            : failure(404, /scalesets/i.test(pathname) ? "NotFound" : "ResourceNotFound");
        },
      });
    },
  }));
