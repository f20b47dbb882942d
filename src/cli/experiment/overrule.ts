// What `drop` and `take` share.

import { existsSync } from "node:fs";
import type { Command } from "commander";
import { PawlError } from "../../core/errors.ts";
import { experimentJob } from "../../jobs/experiment/job.ts";
import { checkDoc } from "../../jobs/experiment/preflight.ts";
import type { Repository } from "../../platform/repository.ts";
import { Secrets } from "../../platform/secrets.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { runJob } from "../../runs/engine.ts";
import { numberOf, type Overrule, overrule } from "../../runs/git/drop-and-take.ts";
import { learnFromDrop } from "../../runs/learning.ts";
import { branchOf, runNameOf } from "../../runs/record/records.ts";
import type { RunStore } from "../../runs/record/run-store.ts";
import { DEFAULT_LIMITS } from "../../runs/stop-rules.ts";
import { repositoryHere } from "../here.ts";
import { listenForInterrupt } from "../interrupt.ts";
import { note, print, printJson, warn } from "../print.ts";
import { attemptNumber } from "../run-flags.ts";
import { withRunStore } from "../workspace-runs.ts";
import { docOf } from "./journal.ts";
import { addDocArgument, type DocFlags } from "./pick-doc.ts";

interface Flags extends DocFlags {
  reason?: string;
  json?: boolean;
  sandbox: boolean;
}

/** `which` describes the argument that names the attempt. */
export function defineOverrule(command: Command, verb: Overrule["verb"], which: string): Command {
  return addDocArgument(command.argument("<n>", `${which} in the journal, or N.K for its Kth commit`, attemptNumber))
    .option("--no-sandbox", "measure the branch outside a sandbox")
    .option("--json", "print the result as an object")
    .action((number: Pick<Overrule, "n" | "k">, given: string | undefined, flags: Flags) =>
      execute({ verb, ...number, reason: flags.reason }, given, flags),
    );
}

async function execute(request: Overrule, given: string | undefined, flags: Flags): Promise<void> {
  const { repository, workspace } = await repositoryHere();
  const say = flags.json ? note : print;
  await withRunStore(async (store) => {
    const file = await docOf(given, flags, workspace, store);
    const name = runNameOf(file);
    await overrule(repository, store, name, request, new Secrets(process.env, [repository.root]));
    const done = `${numberOf(request)} was ${request.verb === "drop" ? "dropped from" : "taken onto"} ${branchOf(name)}`;
    say(`${done}.`);
    if (request.verb === "drop") await learnFromDrop({ workspace, store, name }, request, { say, warn });

    const running = store.isRunning(name);
    if (running) say("The run goes on from there, and measures the branch again before its next verdict.");
    const lines = running
      ? undefined
      : await measureAgain(file, done, { repository, workspace, store, sandbox: flags.sandbox });
    for (const line of lines ?? []) say(line);
    if (flags.json)
      printJson({
        n: request.n,
        ...(request.k && { commit: request.k }),
        branch: branchOf(name),
        measured: lines !== undefined,
      });
  }, workspace);
}

/** The branch is as the user wants it whatever happens here, so a failure is only a warning. */
async function measureAgain(
  file: string,
  done: string,
  place: { repository: Repository; workspace: Workspace; store: RunStore; sandbox: boolean },
): Promise<string[] | undefined> {
  const interrupt = listenForInterrupt();
  try {
    if (!existsSync(file)) throw new PawlError(`${file} no longer exists.`);
    const { doc } = await checkDoc(file, place.repository, place.workspace, warn);
    note("Measuring the branch again. Ctrl+C leaves that to the next run.");
    const { stop, message, closing } = await runJob({
      ...place,
      job: experimentJob({ ...doc.experiment, review: false }, place.repository),
      agents: [],
      limits: place.store.run(doc.experiment.name)?.invocation.limits ?? DEFAULT_LIMITS,
      signal: interrupt.signal,
      // A run's first lines speak of agents and limits, and there are none here.
      onLine: (level, text) => void (level === "warning" && warn(text)),
      onlyMeasure: done,
    });
    if (stop !== "done") throw new PawlError(message);
    return closing.filter((line) => !/^(Stopped \(|0 attempts)/.test(line));
  } catch (error) {
    if (!(error instanceof PawlError)) throw error;
    warn(`The branch was not measured again, and the next run will do it. ${error.message}`);
    return undefined;
  } finally {
    interrupt.dispose();
  }
}
