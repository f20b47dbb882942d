// Run by the watcher when Pawl has died without cleaning up: `node reaper.js TAG GROUP…`.
import { endDescendants } from "./descendants.ts";

const [tag, ...groups] = process.argv.slice(2);
if (tag) void endDescendants(tag, groups.map(Number), 2000);
