import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { find } from "./files.ts";
import { prefixFor, requireRelativeGlob, ripgrep } from "./ripgrep.ts";
import { defineTool } from "./tool.ts";

const FORMAT = ["--null", "--line-number", "--with-filename", "--crlf", "--max-columns=300", "--max-columns-preview"];

export const grep = defineTool({
  name: "grep",
  description: "Search a file or folder by ripgrep regex; (?i) ignores case. glob filters files.",
  input: z.object({ pattern: z.string().min(1), path: z.string().optional(), glob: z.string().optional() }),
  access: ({ path }) => ({ kind: "read", path: path || "." }),
  async run({ pattern, path = ".", glob }, context) {
    if (glob) requireRelativeGlob(glob);
    const { real, stats } = find(path, context);
    const args = [...FORMAT, `--regexp=${pattern}`, ...(glob ? [`--glob=${glob}`] : [])];
    const file = stats.isDirectory() ? undefined : `./${basename(real)}`;
    const toRow = (line: string) => {
      // A line about a binary file has no NUL.
      const [, name = "", rest] = /^\.\/([^\0]*(?=\0)|.*(?=: ))[\0:](.*)$/s.exec(line) ?? [];
      if (rest === undefined) return undefined;
      if (file) return `${path}:${rest}`;
      return context.hides?.(join(real, name)) ? undefined : `${prefixFor(path, context)}${name}:${rest}`;
    };
    return { output: await ripgrep({ args, folder: file ? dirname(real) : real, file }, toRow, context) };
  },
});
