const DAYS = 30;
const BASE_DOLLARS = 5;
const OBJECT_GB = 0.128;

/** What only Cloudflare can measure. The CPU is above what a lone heartbeat takes locally, D1 included. */
const ASSUMED = { cpuMsPerRequest: 2, objectSeconds: { call: 0.02, query: 0.02, subrequest: 0.5 } };

/** Cloudflare's list prices: millions included each month, and dollars for each further million. Then the free plan's day. */
const meters = {
  requests: { title: "Requests", included: 10, price: 0.3, free: 100_000 },
  cpuMs: { title: "CPU ms", included: 30, price: 0.02 },
  objectRequests: { title: "Object calls", included: 1, price: 0.15, free: 100_000 },
  objectGbSeconds: { title: "Object GB-s", included: 0.4, price: 12.5, free: 13_000 },
  rowsWritten: { title: "Rows written", included: 50, price: 1, free: 100_000 },
  rowsRead: { title: "Rows read", included: 25_000, price: 0.001, free: 5_000_000 },
};

/** An object is billed while it works, and not while it only holds sockets that can hibernate. */
function withAssumptions(counted) {
  const { call, query, subrequest } = ASSUMED.objectSeconds;
  const seconds =
    counted.objectRequests * call + counted.objectQueries * query + counted.objectSubrequests * subrequest;
  return { ...counted, cpuMs: counted.requests * ASSUMED.cpuMsPerRequest, objectGbSeconds: seconds * OBJECT_GB };
}

/** From a day's usage. */
export function monthlyCost(counted): Record<string, string> {
  const daily = withAssumptions(counted);
  const row: Record<string, string> = {};
  let total = BASE_DOLLARS;
  for (const [meter, { title, included, price }] of Object.entries(meters)) {
    const millions = (daily[meter] * DAYS) / 1e6;
    const dollars = Math.max(0, millions - included) * price;
    row[title] = `${millions.toPrecision(millions < 1000 ? 3 : 4)} M${dollars > 0 ? `, $${dollars.toFixed(2)}` : ""}`;
    total += dollars;
  }
  return { ...row, Total: `$${total.toFixed(2)}` };
}

export function againstFreePlan(counted) {
  const daily = withAssumptions(counted);
  return Object.entries(meters).flatMap(([meter, { title, free }]) =>
    free
      ? {
          Meter: title,
          Used: Math.round(daily[meter]),
          "Free plan": free,
          Spare: `${Math.floor(100 - (daily[meter] * 100) / free)}%`,
        }
      : [],
  );
}
