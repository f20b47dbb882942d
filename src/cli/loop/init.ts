import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../../core/errors.ts";
import { shellQuote } from "../../core/text.ts";
import { note, print } from "../print.ts";

const STARTER = `# Task

Your job is to (describe the task here, and how one can tell that it is finished).

## How to work

- Use \`.agent/\` as your scratchpad. Read it first. Keep the plan, the to-do list and the dead ends there, since the next
  iteration starts with no memory of this one.
- Take the next item from the list and finish it, rather than starting several.
- Make small commits, each with a message that says why.
- Run the tests before you stop. Spend about four fifths of your time building, and the rest checking.

## When it is done

Read the whole change as a reviewer would. Fix what you find, add the missing tests and remove dead code. Once nothing
is worth changing, change nothing: that ends the loop.
`;

export function define(command: Command): void {
  command.argument("[prompt]", "the file to write", "prompt.md").action((file: string) => {
    if (existsSync(file))
      throw new UsageError(`${file} already exists. Edit it, or choose a name: pawl loop init NAME.md`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, STARTER, { flag: "wx" });
    print(`Wrote ${file}`);
    note(`Describe the task in it, then: pawl loop run ${shellQuote(file)} --check 'npm test'`);
  });
}
