import { once } from "node:events";
import { resolve } from "node:path";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { Command } from "commander";
import { UsageError } from "../core/errors.ts";
import { oneLine } from "../core/text.ts";
import { memoryServer } from "../mcp/server.ts";
import { LessonStore } from "../memory/lesson-store.ts";
import { isFolder } from "../platform/paths.ts";
import { findWorkspace } from "../platform/workspace.ts";
import { note, warn } from "./print.ts";

export function define(command: Command): void {
  command
    .option("--dir <folder>", "the project whose lessons to serve (default: the current folder)")
    .action(async ({ dir = "." }: { dir?: string }) => {
      const folder = resolve(dir);
      if (!isFolder(folder)) {
        throw new UsageError(`${folder} is not a folder. Give --dir the project's folder.`);
      }
      const store = new LessonStore(await findWorkspace(folder, process.env), warn);
      const mcp = memoryServer(store, process.env);
      mcp.server.onerror = ({ message }) => warn(`Skipped a message: ${oneLine(message)}`);
      if (process.stdin.isTTY)
        note("Waiting for an MCP client on stdin. An agent starts this command; Ctrl+D ends it.");
      await mcp.connect(new StdioServerTransport());
      // This comes once stdin has closed and the calls in flight are answered.
      await once(process, "beforeExit");
      store.close();
    });
}
