import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { expect, test } from "vitest";
import { z } from "zod";
import { commands } from "../src/cli/commands.ts";
import { frontmatterSchema } from "../src/jobs/experiment/frontmatter.ts";
import { schema as configSchema } from "../src/platform/config-schema.ts";
import { packageFile } from "../src/platform/paths.ts";
import { PAGES, textOf, tokensOf } from "./support/manual.ts";

const linksOf = (page) =>
  tokensOf(page)
    .filter(({ type, href }) => ["link", "image"].includes(type) && !/^https?:/.test(href))
    .map(({ href }) => href.split("#"))
    .map(([path, anchor]) => ({ page, target: path ? join(dirname(page), path) : page, anchor }));

/** As GitHub makes them from the headings. */
const anchorsOf = (page) =>
  tokensOf(page)
    .filter(({ type }) => type === "heading")
    .map(({ text }) =>
      text
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

test("every link of the manual leads to a file, and to a heading in it", () => {
  const leadsNowhere = ({ target, anchor }) =>
    !existsSync(packageFile(target)) || (anchor && !anchorsOf(target).includes(anchor));
  expect([...PAGES, "CHANGELOG.md"].flatMap(linksOf).filter(leadsNowhere)).toEqual([]);
});

/** The words that a page sets as code. */
const namesIn = (page) =>
  new Set(
    textOf(page)
      .match(/`[^`\n]+`/g)
      .join(" ")
      .match(/[\w-]+/g),
  );

test("the reference names every command and flag, and no other flag", async () => {
  const named = namesIn("docs/reference.md");
  const offered = ["--help", ...(await commandsAndFlags(commands))];
  expect(offered.filter((name) => !named.has(name))).toEqual([]);
  expect([...named].filter((name) => name.startsWith("--") && !offered.includes(name))).toEqual([]);
});

test("the reference names every key of a doc and of the config", () => {
  // The providers have a table of their own, and the keys that only poe-code applies are on the page for its users.
  const named = new Set(["reference", "agents", "switching"].flatMap((page) => [...namesIn(`docs/${page}.md`)]));
  const keys = [frontmatterSchema, configSchema].flatMap((schema) =>
    keysOf(z.toJSONSchema(schema, { unrepresentable: "any" })),
  );
  expect(keys).toEqual(expect.arrayContaining(["same_output", "min_gain", "allowWrite"]));
  expect(keys.filter((key) => key !== "$schema" && !named.has(key))).toEqual([]);
});

async function commandsAndFlags(entries) {
  const names = [];
  for (const entry of entries) {
    const command = new Command();
    if ("subcommands" in entry) names.push(...(await commandsAndFlags(entry.subcommands)));
    else (await entry.load()).define(command);
    names.push(entry.name, ...command.options.filter(({ hidden }) => !hidden).map(({ long }) => long));
  }
  return names;
}

function keysOf(node) {
  if (typeof node !== "object" || node === null) return [];
  return [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(keysOf)];
}
