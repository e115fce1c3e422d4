import type { SearchView } from "../monitoring/views.ts";
import { Page } from "./layout.tsx";
import { Mark, statusTones } from "./parts.tsx";
import { paths } from "./paths.ts";

export function NodeSearch({ q }: { q?: string }) {
  return (
    <search>
      <form class="search" action={paths.search}>
        <input
          type="search"
          name="q"
          value={q}
          aria-label="Find a node in any cluster"
          placeholder="Find a node in any cluster"
        />
        <button type="submit">Search</button>
      </form>
    </search>
  );
}

/** It reads every node, so it does not refresh itself. */
export function SearchPage({ view: { q, matches, hasMore }, now }: { view: SearchView; now: number }) {
  return (
    <Page title="Search" now={now} isStill>
      <div class="title">
        <h1>Search</h1>
        <NodeSearch q={q} />
      </div>
      <div class="card narrow">
        <ul class="rows">
          {matches.map(({ id, cluster, name, status, address }) => (
            <li>
              <span>
                <a href={paths.node(cluster, name, { id })}>{name}</a> <span class="quiet">in {cluster}</span>{" "}
                <code>{address}</code>
              </span>
              <Mark tone={statusTones[status]}>{status}</Mark>
            </li>
          ))}
        </ul>
        {hasMore && <p class="quiet">More nodes match. Narrow the search, or open their cluster.</p>}
        {matches.length === 0 && (
          <p class="empty">
            {q ? "No node matches." : "Give part of a name, an address or a providerID, or label=value."}
          </p>
        )}
      </div>
    </Page>
  );
}
