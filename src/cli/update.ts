import { spawnSync } from "node:child_process";
import type { Command } from "commander";
import { PawlError } from "../core/errors.ts";
import { count, shellQuote } from "../core/text.ts";
import { DaemonClient } from "../daemon/client.ts";
import { stopDaemon } from "../daemon/launch.ts";
import { updateSteps } from "../platform/installation.ts";
import { packageFile } from "../platform/paths.ts";
import { activeRuns } from "../runs/active-runs.ts";
import { note, print } from "./print.ts";

export function define(command: Command): void {
  command.option("--from <source>", "a git URL or a tarball, in place of where Pawl was installed from").action(update);
}

async function update({ from }: { from?: string }): Promise<void> {
  const client = await DaemonClient.connect(process.env);
  try {
    const chats = (await client?.call("health.status", {}))?.chats ?? [];
    if (chats.length > 0)
      throw new PawlError(
        `Pawl is in use by ${count(chats.length, "open chat")}. Close them, or run: pawl daemon stop`,
      );
    const runs = activeRuns(process.env);
    if (runs.length > 0)
      throw new PawlError(
        `Pawl is in use by the running ${runs.join(", ")}. Wait, or end each with pawl stop in its repository.`,
      );

    const { cwd, steps } = updateSteps(packageFile(), from);
    // It would load the new files into its old code.
    if (client) await stopDaemon(client);
    for (const [program, ...args] of steps) {
      const line = [program, ...args].map(shellQuote).join(" ");
      note(line);
      if (spawnSync(program, args, { cwd, stdio: ["inherit", 2, 2] }).status !== 0)
        throw new PawlError(`The update stopped, because this failed in ${cwd}: ${line}`);
    }
    print("Pawl is up to date.");
  } finally {
    client?.close();
  }
}
