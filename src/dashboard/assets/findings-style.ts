/** What needs a person, and the commands beside it. */
export const findingsStyle = /* css */ `
.findings, .findings ul { display: grid; gap: 0.5rem; }
.findings ul:empty { display: none; }
.findings li, .verdict { padding: 0.625rem 1rem; border: 1px solid var(--tint-rule); border-radius: 10px; background: var(--tint); }
.findings summary, .verdict, .cure { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0.25rem 0.75rem; }
.findings summary { cursor: pointer; }
.findings summary small { flex: 1 0 auto; }
.findings summary::after { content: "Show" / ""; color: var(--quiet); font-size: 0.8125rem; }
.findings [open] summary::after { content: "Hide" / ""; }
.findings strong { color: var(--tone); }
.findings .mark { align-items: baseline; }
.findings details p { margin-top: 0.25rem; }
.findings .command { background: var(--card); }

.copyable { display: inline-flex; align-items: baseline; gap: 0.375rem; }
button.copy { display: none; height: 1.625rem; padding: 0 0.5rem; font-size: 0.8125rem; }
.can-copy button.copy { display: block; }
`;
