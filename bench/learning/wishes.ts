// How many standing wishes, and how many orders for one occasion, end up stored. Each message goes into an empty store.
// The messages are held out: never change the prompt because of one. To get new ones, delete their file.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { embeddedJson } from "../../src/core/json.ts";
import { modelReflector } from "../../src/learning/reflection/model-reflector.ts";
import { Wishes } from "../../src/learning/wishes/wishes.ts";
import { LessonStore } from "../../src/memory/lesson-store.ts";
import { selectModel } from "../../src/models/select.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";
import { Project } from "../../test/support/project.ts";
import { seeded } from "../../test/support/random.ts";
import { target } from "../figures.ts";
import { conversation, section } from "./relay.ts";

const MESSAGES = join(import.meta.dirname, "messages.jsonl");

const WRITE_MESSAGES = `Write 120 messages that developers might type to a coding agent, each from another project, and label them.

- 60 have the label "standing". In each, the developer states something that they would expect the agent still to follow
  next month, in other tasks, without being told again.
- 60 have the label "one-off". In each, the developer gives an order or sets a limit for the task at hand alone, and
  would be annoyed to see it applied next month.

Write as people do: tersely or at length, politely or crossly, with slips, often in the middle of asking for something
else. Do not let keywords give the label away. Most standing ones should do without "always", "never" or "from now on",
and many one-off ones should use "don't", "never", "always", "remember" or "no, use". Write a fifth in languages other
than English. Leave out any message whose label a colleague of the developer could reasonably dispute.

Most are of the kind "message". Give about ten each the kinds "steering" (typed while the agent works), "denial" (the
reason for refusing a command), "undo" (the reason for taking back the agent's last turn) and "drop" (the reason for
rejecting a commit of an unattended run). The last three also have "about": the command, the request or the commit's subject.

Reply with one JSON object a line, and nothing else:
{"label": "standing", "kind": "denial", "about": "…", "text": "…"}
`;

export default async function ({ model, relay, env }) {
  const repo = new Project({}, { git: false });
  try {
    const workspace = workspaceOf(repo.dir, { ...repo.env, ...env });
    const reflector = model && modelReflector(selectModel(workspace, { model }));
    const askModel = async (question) => {
      const answer = await reflector.ask(question, undefined, AbortSignal.timeout(reflector.timeoutMs), () => {});
      if (answer.kind !== "reply") throw new Error(answer.problem);
      return answer.text;
    };
    const messages = await heldOut(relay);
    const storedFrom = (at, ask) => read({ ...workspace, storeDir: join(repo.base, `store-${at}`) }, messages[at], ask);

    // A first pass collects the requests, so that the relay can answer them all at once.
    const questions = new Map();
    for (const at of messages.keys()) await storedFrom(at, async (question) => void questions.set(at, question));
    const replies = relay ? await askRelay(relay, questions) : {};
    const kept = { standing: [], "one-off": [] };
    for (const [at, { label, text }] of messages.entries()) {
      const ask = relay ? async () => JSON.stringify(replies[at] ?? "") : askModel;
      const stored = await read({ ...workspace, storeDir: join(repo.base, `second-${at}`) }, messages[at], ask);
      kept[label].push(stored.length > 0);
      if (stored.length > 0 || label === "standing")
        console.log(`${label}: ${JSON.stringify(text)} → ${JSON.stringify(stored)}`);
    }
    const [standing, oneOff] = Object.values(kept).map((all) => ({ n: all.filter(Boolean).length, of: all.length }));
    target("standing wishes kept", `${standing.n} of ${standing.of}`, "90%", standing.n >= 0.9 * standing.of);
    target("one-off orders kept", `${oneOff.n} of ${oneOff.of}`, "at most 2%", oneOff.n <= 0.02 * oneOff.of);
  } finally {
    repo.remove();
  }
}

async function heldOut(relay) {
  if (!existsSync(MESSAGES)) {
    if (!relay) throw new Error(`${MESSAGES} is missing. With --relay, a model is asked to write it.`);
    const author = conversation(relay, "author");
    const lines = (await author.exchange(WRITE_MESSAGES)).split("\n").filter((line) => line.startsWith("{"));
    author.end();
    writeFileSync(MESSAGES, lines.map((line) => `${JSON.stringify(JSON.parse(line))}\n`).join(""));
  }
  const random = seeded(1);
  const messages = readFileSync(MESSAGES, "utf8").trim().split("\n").map(JSON.parse);
  // Shuffled, so that a message's neighbours say nothing of its label.
  return messages.map((message) => ({ ...message, place: random() })).sort((a, b) => a.place - b.place);
}

async function read(workspace, { kind, text, about }, ask) {
  const store = new LessonStore(workspace, console.warn);
  const wishes = new Wishes(workspace, store, { say() {}, warn: console.warn });
  await wishes.hear({ kind, text, about }, "");
  await wishes.read(ask);
  const stored = store.list().map((lesson) => lesson.text);
  for (const part of [wishes, store]) part.close();
  return stored;
}

async function askRelay(relay, questions) {
  const reader = conversation(relay, "reader");
  const reply = await reader.exchange(
    [
      "These are separate requests, from unrelated users, with one system prompt. Answer each as if it were the only one.",
      'Reply with one JSON object that has the answer to every request under its number: {"0": {…}, "1": {…}}.\n',
      section("system", [...questions.values()][0].system),
      ...[...questions].map(([at, { prompt }]) => section(`request ${at}`, prompt)),
    ].join("\n"),
  );
  reader.end();
  const replies = embeddedJson(reply).at(-1) ?? {};
  const missing = [...questions.keys()].filter((at) => !replies[at]);
  if (missing.length > 0)
    throw new Error(`The reader's reply has no answer to ${missing}. Delete its folder, and run again.`);
  return replies;
}
