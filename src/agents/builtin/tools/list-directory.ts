import { readdir } from "node:fs/promises";
import { z } from "zod";
import { asFolder, find } from "./files.ts";
import { defineTool } from "./tool.ts";

export const listDirectory = defineTool({
  name: "list_directory",
  description: "List a folder. / marks a folder, @ a link.",
  input: z.object({ path: z.string().optional() }),
  access: ({ path }) => ({ kind: "read", path: path || ".", shallow: true }),
  async run({ path }, context) {
    const entries = await readdir(asFolder(find(path || ".", context)).real, { withFileTypes: true });
    const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : entry.isSymbolicLink() ? "@" : ""));
    return { output: names.sort().join("\n") || "[The folder is empty]" };
  },
});
