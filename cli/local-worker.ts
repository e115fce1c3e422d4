import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { unstable_getMiniflareWorkerOptions, unstable_readConfig } from "wrangler";
import { checkDisk } from "./local-disk.ts";
import { migrateLocalDatabase } from "./local-migrations.ts";
import { wrangler, wranglerConfig } from "./wrangler.ts";

interface Module {
  type: "ESModule" | "Text";
  path: string;
  contents: string;
}

/** The bundle that `wrangler deploy` would upload, entry point first. */
export async function buildWorker(): Promise<Module[]> {
  const folder = await mkdtemp(join(tmpdir(), "rollcall-build-"));
  try {
    await wrangler("deploy", "--dry-run", "--outdir", folder);
    const texts = (await readdir(folder)).filter((name) => name.endsWith(".sh"));
    return await Promise.all(
      ["index.js", ...texts].map(async (name) => ({
        type: name === "index.js" ? "ESModule" : "Text",
        path: `/${name}`,
        contents: await readFile(join(folder, name), "utf8"),
      })),
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

const CRON_PATH = "/cdn-cgi/local/scheduled";
const TOUCH_PATH = "/local/touch-database";

/**
 * Miniflare's own port passes each request through a second Worker, which costs as much as a heartbeat. So Rollcall has
 * the port to itself, and this does the two things that are wanted of that Worker: it fires a cron on request, and it
 * names the caller. A heartbeat records no address, and is spared the copy. It also answers `keepDatabaseOpen`,
 * and looks at the disk for the health check and after a failure.
 */
const frontDoor: Module = {
  type: "ESModule",
  path: "/front-door.js",
  contents: `
    import worker from "./index.js";
    export * from "./index.js";
    async function serve(request, env, context) {
      const response = await worker.fetch(request, env, context);
      if (response.status < 500 && !request.url.endsWith("/healthz")) return response;
      const disk = await env.DISK.fetch("http://localhost/");
      return disk.status === 503 ? disk : response;
    }
    export default {
      ...worker,
      fetch(request, env, context) {
        if (request.url.endsWith("/v1/heartbeat")) return serve(request, env, context);
        const { pathname, searchParams } = new URL(request.url);
        if (pathname === "${CRON_PATH}") {
          const controller = { cron: searchParams.get("cron") ?? "", scheduledTime: Date.now() };
          return worker.scheduled(controller, env, context).then(() => new Response("ok"));
        }
        if (pathname === "${TOUCH_PATH}") return env.DB.prepare("select 1").run().then(() => new Response("ok"));
        const named = new Request(request);
        if (!named.headers.has("cf-connecting-ip")) named.headers.set("cf-connecting-ip", "127.0.0.1");
        return serve(named, env, context);
      },
    };`,
};

/** Fires each trigger at the start of every minute, which is what each one in wrangler.toml asks for. */
function fireCrons(miniflare: Miniflare, crons: string[]): () => void {
  let timer: NodeJS.Timeout;
  const fire = async (cron: string): Promise<void> => {
    // Not `getWorker().scheduled()`: that blocks this thread until workerd answers, while workerd may be waiting for
    // this thread to read its log.
    const reply = await miniflare.dispatchFetch(`http://localhost${CRON_PATH}?${new URLSearchParams({ cron })}`);
    const outcome = await reply.text();
    if (!reply.ok) throw new Error(outcome);
  };
  const arm = (): void => {
    // The margin keeps a timer that fires a moment early from firing twice.
    timer = setTimeout(tick, 60_100 - (Date.now() % 60_000));
  };
  const tick = (): void => {
    arm();
    for (const cron of crons) fire(cron).catch((error: unknown) => console.error(`Cron '${cron}' failed: ${error}`));
  };
  arm();
  return () => clearTimeout(timer);
}

/**
 * workerd closes a database that is idle for 10 s. Closing and reopening it lock the whole file, and
 * `wrangler d1 execute --local` fails on a lock instead of waiting.
 */
function keepDatabaseOpen(miniflare: Miniflare): () => void {
  const touch = async (): Promise<string> => (await miniflare.dispatchFetch(`http://localhost${TOUCH_PATH}`)).text();
  // A database that is in trouble shows in the requests that need it.
  const timer = setInterval(() => touch().catch(() => undefined), 3000);
  return () => clearInterval(timer);
}

export interface LocalWorker {
  url: string;
  stop(): Promise<void>;
}

export interface LocalWorkerOptions {
  port: number;
  stateDir: string;
  secrets: Record<string, string>;
  /** False leaves the crons to GET /cdn-cgi/local/scheduled?cron=... */
  firesCrons?: boolean;
}

/** Miniflare and not `wrangler dev`, which fires no crons and puts a slow proxy in front of the Worker. */
export async function startLocalWorker(options: LocalWorkerOptions): Promise<LocalWorker> {
  const { port, stateDir, secrets, firesCrons = true } = options;
  const resourcePersistencePath = join(stateDir, "v3");
  const [modules] = await Promise.all([buildWorker(), migrateLocalDatabase(resourcePersistencePath)]);
  const config = unstable_readConfig({ config: wranglerConfig });
  const { modulesRules: _, ...worker } = unstable_getMiniflareWorkerOptions(config).workerOptions;
  const shards = process.env.HEARTBEAT_SHARDS;
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      ...worker,
      name: config.name,
      bindings: { ...config.vars, LOCAL_SERVER: "true", ...(shards && { HEARTBEAT_SHARDS: shards }), ...secrets },
      serviceBindings: { DISK: () => checkDisk(stateDir) },
      modules: [frontDoor, ...modules],
      modulesRoot: "/",
      host: "127.0.0.1",
      port: 0,
      unsafeDirectSockets: [{ host: "127.0.0.1", port }],
      cf: false,
      resourcePersistencePath,
      unsafeTriggerHandlers: true,
    }),
  );
  const { origin } = await miniflare.unsafeGetDirectURL().catch(async (error: unknown) => {
    await miniflare.dispose().catch(() => undefined);
    const isTaken = /address already in use/i.test(String(error));
    throw isTaken ? new Error(`Port ${port} is in use. Choose another with --port`) : error;
  });
  const stopCrons = fireCrons(miniflare, firesCrons ? (config.triggers.crons ?? []) : []);
  const stopTouching = keepDatabaseOpen(miniflare);
  return {
    url: origin,
    async stop() {
      stopCrons();
      stopTouching();
      await miniflare.dispose();
    },
  };
}
