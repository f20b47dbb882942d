import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { formatDuration, SECOND } from "../../../core/duration.ts";
import { joinLines, oneLine, wholeCharacters } from "../../../core/text.ts";
import { type Child, describeExit, type Exit, type ProcessOptions } from "../../../platform/process.ts";
import { MEGABYTE } from "../../../platform/text-file.ts";
import { BROKEN_PIPE, reportingStages, STAGES_FILE, takeStages } from "../../../shell/pipelines.ts";
import { keyless } from "./keyless.ts";
import { Capture } from "./long-output.ts";
import { type CallContext, defineTool, type ToolOutput } from "./tool.ts";

const DEFAULT_SECONDS = 120;
const LONGEST_SECONDS = 1800;
const OUTPUT_MB = 32;
const PROGRESS_MS = 100;
const PROGRESS_CHARACTERS = 2000;
/** Long enough for a server to report its port, or that the port is taken. */
const BACKGROUND_WAIT_MS = SECOND;

export const bash = defineTool({
  name: "bash",
  description: `Run a command in a new shell, without stdin. All it starts ends with it, unless background. timeout: seconds, default ${DEFAULT_SECONDS}.`,
  input: z.object({
    command: z.string().min(1),
    timeout: z.number().positive().optional(),
    background: z.boolean().optional(),
  }),
  access: ({ command }) => ({ kind: "command", command }),
  async run({ command, timeout = DEFAULT_SECONDS, background }, context) {
    if (background) return startInBackground(command, context);
    const timeoutMs = Math.min(timeout, LONGEST_SECONDS) * SECOND;
    const child = await start(command, context, { timeoutMs, signal: context.signal });
    return awaitCommand(child, timeoutMs, context);
  },
});

/** A command, whose exit may be that of a stage of one of its pipelines. */
type Started = Omit<Child, "exited"> & { exited: Promise<Exit & { stage?: string }> };

/** Models write `npm test | tail`, for which the shell gives only the exit code of `tail`. */
async function start(
  command: string,
  { cwd, env, startShell, tempDir }: CallContext,
  limits: Pick<ProcessOptions, "timeoutMs" | "signal"> = {},
): Promise<Started> {
  const file = join((await tempDir?.()) ?? tmpdir(), `pawl-stages-${randomUUID()}`);
  const child = await startShell(reportingStages(command), {
    ...limits,
    cwd,
    env: { ...keyless(env), [STAGES_FILE]: file },
  });
  let cutOff = false;
  const watch = (text: string | Buffer) => (cutOff ||= BROKEN_PIPE.test(String(text)));
  const closed = [child.stdout, child.stderr].map((stream) => once(stream.on("data", watch), "close"));
  const exited = Promise.all([child.exited, ...closed]).then(([exit]) => {
    const hidden = takeStages(file).find(({ filtered }) => filtered || !cutOff);
    return exit.code === 0 && hidden ? { ...exit, code: hidden.code, stage: hidden.command } : exit;
  });
  exited.catch(() => {}); // Callers read the output first and await this afterwards.
  return { ...child, exited };
}

/** A command's output and how it ended. The end of the output is reported while it runs. */
export async function awaitCommand(
  child: Started,
  timeoutMs: number,
  { signal, spillDir, progress }: Pick<CallContext, "signal" | "spillDir" | "progress">,
): Promise<ToolOutput> {
  const capture = new Capture(spillDir);
  let room = OUTPUT_MB * MEGABYTE;
  let tail = "";
  let timer: NodeJS.Timeout | undefined;
  const take = (text: string) => {
    if (room >= 0) capture.add(text);
    room -= Buffer.byteLength(text);
    if (room < 0) child.stop();
    tail = (tail + text).slice(-PROGRESS_CHARACTERS);
    timer ??= setTimeout(() => {
      timer = undefined;
      progress(wholeCharacters(tail));
    }, PROGRESS_MS);
  };
  const reading = [child.stdout, child.stderr].map((out) => once(out.setEncoding("utf8").on("data", take), "close"));
  const [exit] = await Promise.all([child.exited, ...reading]).finally(() => clearTimeout(timer));
  if (signal.aborted) return { output: `The call was cancelled.\n${capture.text()}`.trimEnd(), failed: true };

  const report = (ending: string, failed: boolean) => ({
    output: joinLines([capture.text(), `[The command ${ending}]`]),
    failed,
  });
  if (room < 0) return report(`was stopped after ${OUTPUT_MB} MB of output. Filter it or send it to a file.`, true);
  if (exit.timedOut) return report(`was stopped at its time limit of ${formatDuration(timeoutMs)}`, true);
  const stage = exit.stage ? `, in \`${oneLine(exit.stage, 120)}\` before a pipe` : "";
  return report(describeExit(exit) + stage, exit.code !== 0);
}

async function startInBackground(command: string, context: CallContext): Promise<ToolOutput> {
  const { confined, background } = context;
  const { state, ended } = await background.start(command, () => start(command, context));
  await Promise.race([ended, sleep(BACKGROUND_WAIT_MS, undefined, { ref: false })]);
  const { id, ending, log } = state;
  const isolated = confined ? " Its sandbox has a network of its own: no other command can reach its ports." : "";
  const note = ending ?? `goes on as background command ${id}. The tool "background" reads or stops it.${isolated}`;
  return {
    output: `${wholeCharacters(log).trimEnd()}\n[The command ${note}]`.trimStart(),
    failed: ending !== null && ending !== "exited with code 0",
  };
}
