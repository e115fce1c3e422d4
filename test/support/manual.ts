import { readFileSync } from "node:fs";

/** The page's sections, by heading, each with the text of its blocks in one language. */
export function blocksOf(page, language) {
  const sections = readFileSync(page, "utf8").split(/^## /m).slice(1);
  const blocksIn = (text) =>
    [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, "gms"))].map(([, block]) => block);
  return new Map(sections.map((text) => [text.split("\n")[0], blocksIn(text).join("")]).filter(([, blocks]) => blocks));
}

/** The page's blocks of shell, in order. */
export function commandsOf(page) {
  return [...readFileSync(page, "utf8").matchAll(/^```sh\n(.*?)^```$/gms)].map(([, block]) => block);
}
