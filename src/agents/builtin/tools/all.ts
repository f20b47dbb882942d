import { bash } from "./bash.ts";
import { editFile } from "./edit-file.ts";
import { glob } from "./glob.ts";
import { grep } from "./grep.ts";
import { listDirectory } from "./list-directory.ts";
import { memory } from "./memory.ts";
import { readFile } from "./read-file.ts";
import type { Tool } from "./tool.ts";
import { webFetch } from "./web-fetch.ts";
import { writeFile } from "./write-file.ts";

export const TOOLS: Tool[] = [readFile, writeFile, editFile, listDirectory, glob, grep, bash, webFetch, memory];
