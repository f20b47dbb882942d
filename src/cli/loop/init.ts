import { existsSync } from "node:fs";
import type { Command } from "commander";
import { UsageError } from "../../core/errors.ts";
import { shellQuote } from "../../core/text.ts";
import { findRepository } from "../../platform/repository.ts";
import { writeWithFolders } from "../../platform/text-file.ts";
import { detectProject } from "../../toolchains/detect.ts";
import { note, print } from "../print.ts";

const starter = (commands: string) => `# Task

Your job is to (describe the task here, and how one can tell that it is finished).

## How to work

- Use \`.agent/\` as your scratchpad. Read it first. Keep the plan, the to-do list and the dead ends there, since the next
  iteration starts with no memory of this one.
- Do as much as you can finish well in one turn, and leave nothing half done.
- Make small commits, each with a message that says why.
- Run the tests before you stop. Spend about four fifths of your time building, and the rest checking.
${commands}
## When it is done

Read the whole change as a reviewer would. Fix what you find, add the missing tests and remove dead code. Once nothing
is worth changing, change nothing: that ends the loop.
`;

export function define(command: Command): void {
  command.argument("[prompt]", "the file to write", "prompt.md").action(async (file: string) => {
    if (existsSync(file))
      throw new UsageError(`${file} already exists. Edit it, or choose a name: pawl loop init NAME.md`);
    const repository = await findRepository(process.cwd(), process.env);
    const project = repository && (await detectProject(repository, process.cwd()));
    const { setup, build, tests: ways = [] } = project ?? {};
    const [tests] = ways;
    const steps = Object.entries({ Build: build, Test: ways.find((way) => !way.includes("PAWL_REPORT")) }).filter(
      ([, step]) => step,
    );
    const commands = steps.map(([verb, step]) => `- ${verb} with \`${step}\`.\n`).join("");
    writeWithFolders(file, starter(commands), { flag: "wx" });
    print(`Wrote ${file}`);

    const flags = [
      ["--setup", setup],
      // A loop has no build of its own.
      [project?.testsAreOpaque ? "--check" : "--tests", tests && build ? `(${build}) >&2 && ${tests}` : tests],
      ...(project?.copy ?? []).map((pattern) => ["--copy", pattern]),
      ...(project?.link ?? []).map((path) => ["--link", path]),
    ].flatMap(([flag, value]) => (value ? `${flag} ${shellQuote(value)}` : []));
    note(`Describe the task in it, then: ${["pawl loop run", shellQuote(file), ...flags].join(" ")}`);
    if (!tests)
      note("No tests were found. Add --check COMMAND, so that an iteration which breaks the project is set aside.");
  });
}
