/** What the pages are made of. */
export const partsStyle = /* css */ `
.card {
  display: flex;
  flex-direction: column;
  gap: 0.75rem;
  padding: 1rem;
  border: 1px solid var(--rule);
  border-radius: 10px;
  background: var(--card);
}
.card > header, .line, .rows li {
  display: flex;
  flex-wrap: wrap;
  align-items: center;
  justify-content: space-between;
  gap: 0.125rem 0.75rem;
}
.empty { display: block; padding-block: 1.5rem; color: var(--quiet); text-align: center; }
.stack, .rows { display: grid; gap: 0.375rem; }
.rows small { flex-basis: 100%; }
.rows code { color: var(--quiet); }
.tag { padding: 0 0.375rem; border-radius: 4px; background: var(--sunken); color: var(--quiet); font-size: 0.75rem; }
.command { padding: 0.125rem 0.375rem; border-radius: 4px; background: var(--sunken); color: var(--ink); user-select: all; }
.item { display: block; }
.labels { display: flex; flex-wrap: wrap; gap: 0.375rem; }
.labels .item { padding: 0.125rem 0.375rem; border-radius: 4px; background: var(--sunken); font-size: 0.75rem; }
.bar { flex: none; width: 100%; height: 0.5rem; border-radius: 4px; background: var(--sunken); }
.bar rect { fill: var(--fill); }

.mark { display: inline-flex; align-items: center; gap: 0.375rem; }
.mark::before {
  content: "";
  flex: none;
  width: 0.5rem;
  height: 0.5rem;
  border-radius: 50%;
  background: var(--fill);
  forced-color-adjust: none;
}
.mark.warn::before { border-radius: 0; clip-path: polygon(50% 0, 100% 100%, 0 100%); scale: 1.25; }
.mark.bad::before { border-radius: 1px; rotate: 45deg; }
.mark.off::before { border-radius: 1px; }
.mark.idle::before, .mark.busy::before { box-shadow: inset 0 0 0 1.5px var(--fill); background: none; }
.mark.busy::before { background: linear-gradient(90deg, var(--fill) 50%, transparent 50%); }
.marks { display: flex; flex-wrap: wrap; gap: 0.25rem 1rem; }
.badge, .notes li { padding: 0.125rem 0.625rem; border: 1px solid var(--tint-rule); background: var(--tint); color: var(--tone); }
.badge { align-self: center; border-radius: 1rem; font-weight: 600; }

.clusters { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)); gap: 1rem; }
.clusters .card { position: relative; }
.clusters .card:hover { border-color: var(--edge); }
.clusters h2 a { color: var(--ink); font-size: 1.125rem; }
.clusters h2 a::after { content: ""; position: absolute; inset: 0; }
.notes { display: flex; flex-wrap: wrap; gap: 0.375rem; }
.notes li { border-radius: 6px; font-size: 0.8125rem; }

.title search { margin-left: auto; }
.search { display: flex; gap: 0.375rem; }
.search input { width: 16rem; }
.chips { display: flex; flex-wrap: wrap; gap: 0.375rem; }
.chips a { display: flex; gap: 0.375rem; padding: 0.25rem 0.75rem; border: 1px solid var(--rule); border-radius: 1rem; color: var(--ink); }
.chips a:hover { border-color: var(--edge); text-decoration: none; }
.chips a[aria-current] { border-color: var(--ink); background: var(--sunken); }
.tiles { display: grid; grid-template-columns: repeat(auto-fill, minmax(10.75rem, 1fr)); gap: 0.5rem; }
.tile {
  display: grid;
  align-content: start;
  height: 100%;
  padding: 0.5rem 0.75rem;
  border: 1px solid var(--tint-rule);
  border-radius: 8px;
  background: var(--tint);
  color: var(--ink);
}
.tile:hover { border-color: var(--tone); text-decoration: none; }
.tile strong small { font-weight: 400; }
.tile .line { gap: 0 0.25rem; }
.tile .mark { color: var(--tone); font-size: 0.8125rem; }
.tile .tag { background: var(--card); }
/* The healthy recede, so that the others stand out among a hundred. */
.tile.good { --tint: color-mix(in srgb, var(--tone) 3%, var(--card)); --tint-rule: var(--rule); }
.tile.good .tag { background: var(--sunken); }
.tile.idle { border-style: dashed; background: none; }
.pager { display: flex; align-items: center; gap: 0.5rem; }
.pager span { flex: 1; }
.pager a { flex: none; padding: 0.375rem 0.75rem; border: 1px solid var(--rule); border-radius: 6px; }

.facts { display: grid; gap: 0.375rem; }
.facts div { display: grid; grid-template-columns: 6rem 1fr; align-items: baseline; gap: 0.75rem; }
.facts dt { color: var(--quiet); }
.answer { max-width: 46rem; font-size: 1.1875rem; line-height: 1.4; }
#explanation .facts { display: flex; flex-wrap: wrap; gap: 0.5rem 2.5rem; }
#explanation .facts div { display: block; }
#explanation .facts dd { font-weight: 600; }

.timeline li { position: relative; padding: 0 0 0.875rem 1.25rem; }
.timeline li:last-child { padding-bottom: 0; }
.timeline li:not(:last-child)::before {
  content: "";
  position: absolute;
  inset: 1.25rem auto -0.125rem calc(0.25rem - 0.5px);
  border-left: 1px solid var(--rule);
}
.timeline .mark { gap: 0.75rem; margin-left: -1.25rem; font-weight: 600; }
.timeline .mark a:not(:hover) { text-decoration: none; }
.timeline summary { width: fit-content; padding-block: 0.125rem; color: var(--quiet); font-size: 0.8125rem; cursor: pointer; }
.timeline .facts { grid-template-columns: repeat(auto-fill, minmax(min(21rem, 100%), 1fr)); }
.timeline .facts { gap: 0.125rem 1rem; margin-top: 0.25rem; padding: 0.625rem 0.75rem; border-radius: 6px; background: var(--sunken); }
.timeline .facts div { grid-template-columns: 7rem 1fr; font: 0.75rem/1.5 var(--mono); }

@media (max-width: 40rem) {
  .card { padding: 0.875rem; }
  search { flex-basis: 100%; margin-top: 0.375rem; }
  .search { flex-wrap: wrap; }
  .search input { width: 100%; }
  .search select { flex: 1; }
  .tiles { grid-template-columns: 1fr 1fr; }
  .timeline .facts div { grid-template-columns: 5.25rem 1fr; gap: 0.5rem; }
}
`;
