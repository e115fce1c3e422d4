/** Colours, type, controls and the frame of a page. */
export const baseStyle = /* css */ `
:root {
  color-scheme: light dark;
  --page: light-dark(#f5f5f2, #111315);
  --card: light-dark(#ffffff, #1a1d20);
  --sunken: light-dark(#f1f1ed, #24282c);
  --rule: light-dark(#e2e2dc, #2e3338);
  --edge: light-dark(#8b8e8a, #6d757d);
  --ink: light-dark(#1b1e20, #e9ebec);
  --quiet: light-dark(#5b6166, #a2aab1);
  --link: light-dark(#1a5cb8, #86b7ff);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace;
}
.good { --tone: light-dark(#13744f, #56cf9a); }
.busy { --tone: light-dark(#1a5cb8, #86b7ff); }
.warn { --tone: light-dark(#8f5600, #f2b84b); }
.bad { --tone: light-dark(#bd2828, #ff8a80); }
.off { --tone: light-dark(#6a48b0, #bda4f5); }
.idle { --tone: light-dark(#5f666c, #a2aab1); }
/* A tone is dark enough for text. Shapes and backgrounds take a brighter one. */
.good, .busy, .warn, .bad, .off, .idle {
  --fill: light-dark(oklch(from var(--tone) 0.64 calc(c * 1.2) h), var(--tone));
  --tint: color-mix(in srgb, var(--fill) 9%, var(--card));
  --tint-rule: color-mix(in srgb, var(--fill) 35%, var(--card));
}
.warn { --fill: light-dark(#d18400, var(--tone)); }

* { box-sizing: border-box; min-width: 0; margin: 0; }
body {
  background: var(--page);
  color: var(--ink);
  font: 0.875rem/1.5 -apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Noto Sans", "Liberation Sans", sans-serif;
  font-variant-numeric: tabular-nums;
  overflow-wrap: anywhere;
}
h1 { font-size: 1.625rem; line-height: 1.2; letter-spacing: -0.02em; }
h2 { font-size: 0.9375rem; }
h1, h2, strong, b { font-weight: 600; }
ul, ol { list-style: none; padding: 0; }
ul:empty, .marks:empty { display: none; }
a { color: var(--link); text-decoration: none; }
a:hover, p > a, span > a { text-decoration: underline; }
code { font: 0.8125rem/1.5 var(--mono); }
small { font-size: 0.8125rem; }
small, .quiet { color: var(--quiet); }
time { white-space: nowrap; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }

input, select, button {
  height: 2rem;
  padding: 0 0.625rem;
  border: 1px solid var(--edge);
  border-radius: 6px;
  background: var(--card);
  color: inherit;
  font: inherit;
}
::placeholder { color: var(--quiet); }
button { flex: none; cursor: pointer; }
button:hover { background: var(--sunken); }
button.primary { border: 0; background: var(--ink); color: var(--card); font-weight: 600; }

.skip { position: absolute; top: -3rem; left: 1rem; padding: 0.5rem; background: var(--card); }
.skip:focus { top: 0.5rem; }
.top, main, #notice:not(:empty) { padding-inline: max(1rem, min(3vw, 2rem), 50% - 41rem); }
.top { display: flex; align-items: center; height: 3.25rem; border-bottom: 1px solid var(--rule); background: var(--card); }
.top nav { display: flex; flex: 1; align-items: center; white-space: nowrap; }
.top nav a + a { overflow: hidden; color: var(--ink); text-overflow: ellipsis; }
.top nav a + a::before { content: "/" / ""; display: inline-block; margin: 0 0.625rem; color: var(--edge); }
.top form { flex: none; margin-right: -0.625rem; }
.top button { border-color: transparent; color: var(--quiet); }
.brand { display: flex; flex: none; align-items: center; gap: 0.5rem; color: var(--ink); font-size: 1rem; font-weight: 600; }
.brand:hover { text-decoration: none; }
#notice:not(:empty) { position: sticky; z-index: 1; top: 0; padding-block: 0.5rem; background: var(--ink); color: var(--card); }

main { display: flex; flex-direction: column; gap: 1rem; padding-block: 1.5rem; }
.title { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0.25rem 1rem; }
.as-of { color: var(--quiet); font-size: 0.8125rem; }
.columns { display: grid; grid-template-columns: 1fr 22rem; align-items: start; gap: 1rem; }
.column { display: grid; gap: 1rem; }
.jumps { display: none; flex-wrap: wrap; gap: 0 1.25rem; line-height: 1.75rem; }
.narrow { max-width: 56rem; }

.plain { max-width: 26rem; margin: 14vh auto 0; padding-inline: 1rem; }
.plain .card { gap: 0.625rem; padding: 1.5rem; }
.plain label { margin: 0.5rem 0 -0.25rem; font-weight: 600; }
.plain input, .plain button { height: 2.5rem; }
.refusal { color: light-dark(#bd2828, #ff8a80); }

@media (max-width: 60rem) {
  .columns { grid-template-columns: 1fr; }
  .jumps { display: flex; }
}
@media (max-width: 40rem) {
  /* Below this size, a phone zooms in on a field that has the focus. */
  input, select { font-size: 1rem; }
  input, select, button { height: 2.5rem; }
  .brand:not(:only-child) { gap: 0; padding: 0.125rem; font-size: 0; }
}
`;
