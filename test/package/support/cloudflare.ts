import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { unstable_splitSqlQuery } from "wrangler";
import { bearerOf, route, slice } from "../../support/clouds/stand-in.ts";
import { d1Transfers } from "./d1-transfers.ts";

export const API_TOKEN = "stand-in-api-token";
export const ACCOUNT_ID = "0123456789abcdef0123456789abcdef";

export const success = (result) => Response.json({ success: true, errors: [], messages: [], result });
export const failure = (status, code) =>
  Response.json({ success: false, errors: [{ code, message: "Refused" }], messages: [], result: null }, { status });

const WORKER_NOT_FOUND = 10_007;
const EMPTY_WORKER = [{ type: "ESModule", path: "/index.js", contents: "export default {}" }];

/** What Cloudflare would run, from an upload's bindings. The test's own binding reaches the one database with data. */
function runtimeOptions({ modules = EMPTY_WORKER, bindings = [], compatibility_date = "2026-01-01" }, databaseId) {
  const of = (types, value) =>
    Object.fromEntries(bindings.filter(({ type }) => types.includes(type)).map((one) => [one.name, value(one)]));
  return convertV4MiniflareOptions({
    ...{ modules, modulesRoot: "/", compatibilityDate: compatibility_date, cf: false, host: "127.0.0.1", port: 0 },
    bindings: of(["secret_text", "plain_text"], ({ text }) => text),
    d1Databases: { STAND_IN: databaseId, ...of(["d1"], ({ database_id }) => database_id) },
    r2Buckets: of(["r2_bucket"], ({ bucket_name }) => bucket_name),
    durableObjects: of(["durable_object_namespace"], ({ class_name }) => ({ className: class_name, useSQLite: true })),
    ratelimits: of(["ratelimit"], ({ namespace_id, simple }) => ({ namespace_id, simple })),
  });
}

async function readUpload({ body, headers }) {
  const form = await new Response(body, { headers }).formData();
  const metadata = JSON.parse(form.get("metadata"));
  const files = [...form].filter(([name, part]) => name !== "metadata" && !/source-map/.test(part.type));
  const modules = await Promise.all(
    files.map(async ([name, part]) => ({
      type: name === metadata.main_module ? "ESModule" : "Text",
      path: `/${name.replace(/^\.\//, "")}`,
      contents: await part.text(),
    })),
  );
  return { ...metadata, modules: modules.sort((a, b) => a.type.localeCompare(b.type)) };
}

/**
 * An account with room for one Worker and one database, which answers the calls in wrangler's source. The migrations run
 * on a real D1, and the upload runs in workerd, served at this same address.
 */
export async function standInCloudflare(name) {
  const databaseId = randomUUID();
  const runtime = new Miniflare(runtimeOptions({}, databaseId));
  const account = {
    databases: [],
    /** Null: R2 is not enabled. */
    buckets: [],
    worker: undefined,
    crons: [],
    /** Such as "PUT /workers/scripts/NAME". */
    calls: [],
    unanswered: [],
    intercept: (_call) => undefined,
    binding: (wanted) => account.worker.bindings.find((one) => one.name === wanted),
    secrets: () => account.worker.bindings.filter(({ type }) => type === "secret_text"),
    async query(sql) {
      const db = await runtime.getD1Database("STAND_IN");
      return db.batch(unstable_splitSqlQuery(sql).map((statement) => db.prepare(statement)));
    },
  };

  account.transfers = d1Transfers(account, () => runtime.getD1Database("STAND_IN"));

  async function upload(call) {
    const { worker } = account;
    const sent = await readUpload(call);
    if (sent.migrations && sent.migrations.old_tag !== worker?.migration_tag) return failure(412, 10_079);
    const isKept = (old) =>
      sent.keep_bindings?.includes(old.type) && !sent.bindings.some((one) => one.name === old.name);
    const before = (one) => (one.type === "inherit" ? account.binding(one.name) : one);
    const bindings = [...sent.bindings.map(before), ...(worker?.bindings.filter(isKept) ?? [])];
    account.worker = { ...sent, bindings, migration_tag: sent.migrations?.new_tag ?? worker?.migration_tag };
    await runtime.setOptions(runtimeOptions(account.worker, databaseId));
    const id = randomUUID();
    return success({ id, deployment_id: id, resources: { script: { etag: id } } });
  }

  function answer(call) {
    const json = () => JSON.parse(call.body);
    const script = `/workers/scripts/${name}`;
    const ifDeployed = (result) => () => (account.worker ? success(result()) : failure(404, WORKER_NOT_FOUND));
    const subdomain = { enabled: true, previews_enabled: true, url: `https://${name}.stand-in.invalid` };
    const database = `/d1/database/${databaseId}`;
    const { transfers } = account;
    return route(call, {
      "GET /d1/database"() {
        const [page, size] = ["page", "per_page"].map((key) => Number(call.url.searchParams.get(key)));
        return success(slice(account.databases, (page - 1) * size, size).items);
      },
      "POST /d1/database"() {
        if (account.databases.some((one) => one.name === json().name)) return failure(400, 7502);
        account.databases.push({ ...json(), uuid: databaseId });
        return success(account.databases.at(-1));
      },
      [`GET /d1/database/(?:${name}|${databaseId})`]: () =>
        account.databases.some((one) => one.name === name) ? success({ name, uuid: databaseId }) : failure(404, 7404),
      [`POST ${database}/query`]: () => account.query(json().sql).then(success, () => failure(400, 7500)),
      [`POST ${database}/export`]: () => transfers.export(json()).then(success),
      [`POST ${database}/import`]: () => transfers.import(json()).then(success),
      [`GET ${database}/time_travel/bookmark`]: () => success({ bookmark: call.url.searchParams.get("timestamp") }),
      [`POST ${database}/time_travel/restore`]: () => success(transfers.travel(call.url.searchParams.get("bookmark"))),
      "POST /r2/buckets"() {
        if (!account.buckets) return failure(403, 10_042);
        if (account.buckets.includes(json().name)) return failure(409, 10_004);
        account.buckets.push(json().name);
        return success(json());
      },
      [`GET /r2/buckets/${name}-backups`]: () =>
        account.buckets?.length ? success({ name: account.buckets[0] }) : failure(404, 10_006),
      [`GET /workers/services/${name}`]: ifDeployed(() => ({
        default_environment: {
          script: { tag: "t", last_deployed_from: "wrangler", migration_tag: account.worker.migration_tag },
        },
      })),
      [`GET /workers/workers/${name}`]: ifDeployed(() => ({ subdomain })),
      "GET /workers/subdomain": () => success({ subdomain: "stand-in" }),
      [`GET ${script}/secrets`]: ifDeployed(() => account.secrets().map((one) => ({ name: one.name, type: one.type }))),
      [`GET ${script}/settings`]: ifDeployed(() => ({ bindings: account.worker.bindings })),
      [`GET ${script}/deployments`]: ifDeployed(() => ({ deployments: [] })),
      [`POST ${script}/deployments`]: ifDeployed(() => ({ id: randomUUID() })),
      [`PATCH ${script}/script-settings`]: ifDeployed(() => ({})),
      [`POST ${script}/subdomain`]: ifDeployed(() => subdomain),
      [`PUT ${script}/schedules`]: ifDeployed(
        () => Object.assign(account, { crons: json().map(({ cron }) => cron) }).crons,
      ),
      [`PUT ${script}`]: () => upload(call),
      [`POST ${script}/versions`]: () => upload(call),
      ".*"() {
        account.unanswered.push(account.calls.at(-1));
        return failure(400, 7003);
      },
    });
  }

  async function handle({ method, url: target, headers }, body) {
    const [, path] = target.split(`/client/v4/accounts/${ACCOUNT_ID}`);
    const call = { method, url: new URL(path ?? target, account.url), headers: new Headers(headers), body };
    account.calls.push(`${method} ${call.url.pathname}`);
    const intercepted = await account.intercept(call);
    if (intercepted) return intercepted;
    if (target.startsWith("/files/")) return account.transfers.serveFile(call);
    if (path) return bearerOf(call) === API_TOKEN ? answer(call) : failure(403, 10_000);
    const init = { method, headers: { authorization: headers.authorization ?? "" }, body: body.length ? body : null };
    return runtime.dispatchFetch(call.url, init);
  }

  const server = createServer(async (request, response) => {
    const reply = await handle(request, await buffer(request)).catch((error) => {
      account.unanswered.push(error);
      return failure(400, 10_021);
    });
    const etag = reply.headers.get("etag");
    response
      .writeHead(reply.status, { "content-type": "application/json", ...(etag && { etag }) })
      .end(await reply.text());
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return Object.assign(account, {
    url: `http://127.0.0.1:${server.address().port}`,
    async close() {
      server.close().closeAllConnections();
      await runtime.dispose();
    },
  });
}
