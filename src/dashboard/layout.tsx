import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import type { Policy } from "../nodes/rules/policy.ts";
import { assets } from "./assets/index.ts";
import { paths } from "./paths.ts";
import { timestamp } from "./words.ts";

export function Document({ title, children }: { title: string; children: Child }) {
  return (
    <>
      {raw("<!doctype html>")}
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <meta name="viewport" content="width=device-width, initial-scale=1" />
          <meta name="robots" content="noindex" />
          <title>{`${title} · Rollcall`}</title>
          <link rel="icon" href={paths.asset(assets.icon)} />
          <link rel="stylesheet" href={paths.asset(assets.style)} />
        </head>
        <body>{children}</body>
      </html>
    </>
  );
}

export function Brand() {
  return (
    <a class="brand" href={paths.home}>
      <img src={paths.asset(assets.icon)} alt="" width="22" height="22" />
      Rollcall
    </a>
  );
}

const SLOWEST_REFRESH_SECONDS = 30;

/** Each refresh is billed, and nothing changes faster than the heartbeats. */
function refreshSeconds(policy: Policy | undefined): number {
  return Math.max(2, Math.min(policy?.heartbeatSeconds ?? Infinity, SLOWEST_REFRESH_SECONDS));
}

interface PageProps {
  title: string;
  /** The cluster that the page is about, or is under. */
  cluster?: { name: string; policy: Policy };
  isUnderCluster?: boolean;
  /** It is not refreshed. */
  isStill?: boolean;
  /** The id of the node that it is about, which a refresh keeps to though the name passes on. */
  pinnedTo?: string;
  now: number;
  children: Child;
}

/** A page behind the sign-in, which keeps itself current. */
export function Page({ title, cluster, isUnderCluster, isStill, pinnedTo, now, children }: PageProps) {
  return (
    <Document title={cluster && isUnderCluster ? `${title} · ${cluster.name}` : title}>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header class="top">
        <nav aria-label="Breadcrumb">
          <Brand />
          {cluster && (
            <a href={paths.cluster(cluster.name)} aria-current={isUnderCluster ? undefined : "page"}>
              {cluster.name}
            </a>
          )}
        </nav>
        <button type="button" id="live" hidden>
          Pause updates
        </button>
        <form method="post" action={paths.signOut}>
          <button type="submit">Sign out</button>
        </form>
      </header>
      <p id="notice" role="status" />
      <main
        id="main"
        data-refresh={isStill ? undefined : refreshSeconds(cluster?.policy)}
        data-pinned-to={pinnedTo}
        data-as-of={timestamp(now)}
      >
        {children}
        <p class="as-of" id="as-of">
          As of {timestamp(now)}
        </p>
      </main>
      <script type="module" src={paths.asset(assets.script)} />
    </Document>
  );
}
