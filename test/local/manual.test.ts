import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { findingReasons } from "../../src/monitoring/rules/findings/catalog.ts";

const pages = readdirSync("docs").filter((file) => file.endsWith(".md"));
const proseOf = (path) => readFileSync(path, "utf8").replace(/^ *```.*?^ *```/gms, "");
const headingsOf = (path) => [...proseOf(path).matchAll(/^#+ (.*)/gm)].map(([, heading]) => heading);
const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");

it("the runbook has a section for each finding, and for nothing else", () => {
  expect(
    proseOf("docs/runbook.md")
      .match(/(?<=^### ).*/gm)
      .sort(),
  ).toEqual(findingReasons.toSorted());
});

it("the manual's index lists every page", () => {
  const index = proseOf("docs/README.md");
  expect(pages.filter((page) => !index.includes(`](${page})`))).toEqual(["README.md"]);
});

it("every link leads to a file and a heading that exist", () => {
  const links = ["README.md", "examples/README.md", ...pages.map((page) => join("docs", page))].flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  const isDead = ({ target, anchor }) =>
    !existsSync(target) || (anchor && !headingsOf(target).map(anchorOf).includes(anchor));
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(isDead)).toEqual([]);
});
