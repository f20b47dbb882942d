import { readFileSync } from "node:fs";
import { waitForUpdate } from "@pydantic/genai-prices";

const providers = await waitForUpdate();
const fileOf = ({ id }) => `prices-${id}.json`;
const withoutProse = (key, value) => (/^(description|price_comments)$/.test(key) ? undefined : value);

/** Each provider's models, for `dist/`. */
export const priceFiles = providers.map((provider) => ({
  name: fileOf(provider),
  code: JSON.stringify(provider.models, withoutProse),
}));

const entries = providers.map(
  ({ models: _, ...provider }) =>
    `{ ...${JSON.stringify(provider)}, get models() { return (this.parsed ??= readModels("${fileOf(provider)}")); } }`,
);

const READER = `import { readFileSync } from "node:fs";
const readModels = (name) => JSON.parse(readFileSync(new URL(name, import.meta.url), "utf8"));`;

const CHANGES = [
  // The data, as one literal of 40,000 lines.
  [/(?<=^const \w+ = )\[\n {2}\{\n {4}id: "anthropic".*?\n\]/s, () => `[${entries.join(",\n")}]`],
  // It sorts only its own keys, which are ASCII, and the first `localeCompare` in a process takes 25 ms.
  [/([\w.]+)\.localeCompare\(([\w.]+)\)/g, "($1 < $2 ? -1 : 1)"],
];

/**
 * The price library takes longer to start than an agent's first rounds do. With this esbuild plugin, it reads a
 * provider's models when they are first asked for.
 */
export const lazyPrices = {
  name: "lazy-prices",
  setup(build) {
    build.onLoad({ filter: /genai-prices[\\/]dist[\\/]index\.js$/ }, ({ path }) => {
      let source = readFileSync(path, "utf8");
      for (const [pattern, replacement] of CHANGES) {
        if (!source.match(pattern)) throw new Error("The price library has changed. Update scripts/lazy-prices.js.");
        source = source.replace(pattern, replacement);
      }
      return { contents: `${READER}\n${source}` };
    });
  },
};
