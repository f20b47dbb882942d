import { readFileSync } from "node:fs";
import { waitForUpdate } from "@pydantic/genai-prices";

/**
 * The price library starts with its data as one 40,000-line literal, which takes longer to compile than an agent's
 * first rounds do. This esbuild plugin swaps in the same data as JSON that is parsed a provider at a time, on first use.
 */
export const lazyPrices = {
  name: "lazy-prices",
  setup(build) {
    build.onLoad({ filter: /genai-prices[\\/]dist[\\/]index\.js$/ }, async ({ path }) => {
      const source = readFileSync(path, "utf8");
      const literal = /(?<=^const \w+ = )\[\n {2}\{\n {4}id: "anthropic".*?\n\]/s;
      if (!literal.test(source))
        throw new Error("The price library's layout has changed. Update scripts/lazy-prices.js.");
      const providers = (await waitForUpdate()).map(({ models, ...rest }) => {
        const json = JSON.stringify(
          JSON.stringify(models, (key, value) => (/^(description|price_comments)$/.test(key) ? undefined : value)),
        );
        return `{ ...${JSON.stringify(rest)}, get models() { return (this.parsed ??= JSON.parse(${json})); } }`;
      });
      return { contents: source.replace(literal, () => `[${providers.join(",\n")}]`) };
    });
  },
};
