import { baseStyle } from "./base-style.ts";
import { chartsStyle } from "./charts-style.ts";
import { copyScript } from "./copy-script.ts";
import { findingsStyle } from "./findings-style.ts";
import { partsStyle } from "./parts-style.ts";
import { refreshScript } from "./refresh-script.ts";

/** The name changes with the text, so a browser may keep the file for good. */
function asset(extension: string, type: string, text: string): { name: string; type: string; text: string } {
  const checksum = [...text].reduce((sum, character) => (Math.imul(sum, 31) + character.charCodeAt(0)) >>> 0, 0);
  return { name: `${checksum.toString(36)}.${extension}`, type: `${type}; charset=utf-8`, text };
}

const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">
<rect width="24" height="24" rx="6" fill="#17795a"/>
<path d="M5.5 8l1.5 1.5 3-3M13 8h5.5M5.5 16l1.5 1.5 3-3M13 16h5.5"
fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/>
</svg>`;

export const assets = {
  style: asset("css", "text/css", baseStyle + partsStyle + findingsStyle + chartsStyle),
  script: asset("js", "text/javascript", refreshScript + copyScript),
  icon: asset("svg", "image/svg+xml", icon),
};
