// Each step is a process of its own. Only the model is scripted, and as a reflector it finds nothing.
import { expect, onTestFinished, test } from "vitest";
import { isWishRequest, readWishes } from "../learning/wish-model.ts";
import { project } from "../support/fixtures.ts";
import { withModel } from "../support/session.ts";
import { tmuxFor } from "../tui/chat/tmux.ts";
import { shell, withRealAgents } from "./agents.ts";

const WORKING = "FLAVOUR=plain sh build.sh";
const FILES = {
  "prompt.md": "Generate the table.\n",
  "build.sh": '[ -n "$FLAVOUR" ] || { echo "error: FLAVOUR must be set" >&2; exit 1; }\necho rows > table.txt\n',
};

function model(request) {
  if (request.tools.length === 0) return JSON.stringify({ operations: [] });
  const command = request.protocol === "responses" && ["sh build.sh", WORKING][request.results.length];
  return command ? shell(request, command) : "Done.";
}

test("what Codex fixed in two runs, and not in one, is in the built-in agent's first request", async () => {
  const repo = project(FILES);
  const server = await withRealAgents(repo, model);
  const env = { PAWL_PROVIDER: "openai-compatible", PAWL_MODEL: "scripted", PAWL_BASE_URL: `${server.url}/v1` };
  const told = [];
  for (const name of ["one", "two"]) {
    repo.commit({ [`${name}.md`]: FILES["prompt.md"] });
    const limits = ["--until", "test -f table.txt", "--max-iterations", "1", "--no-review"];
    const run = await repo.json(["loop", "run", `${name}.md`, "--agent", "codex", ...limits]);
    expect(run).toMatchObject({ stop: "done", attempts: 1 });

    const before = server.requests.length;
    await repo.json(["ask", "Run build.sh"], { env });
    told.push(server.requests[before].prompt.includes(WORKING));
  }
  expect(told).toEqual([false, true]);
  expect(await repo.json(["memory", "list"])).toMatchObject([
    {
      text: `\`sh build.sh\` fails here with "error: FLAVOUR must be set"; \`${WORKING}\` works.`,
      source: { kind: "detector", agent: "codex" },
    },
  ]);
});

test("the reason for an /undo is shown as a wish in the window, and later requests hold it", async () => {
  const { repo, requests } = await withModel((request) =>
    isWishRequest(request) ? readWishes(request) : "Understood.",
  );
  delete repo.env.PAWL_CHAT_REFLECTION;
  const tmux = tmuxFor(repo);
  onTestFinished(async () => {
    tmux.close();
    await repo.pawl(["daemon", "stop"]);
  });

  const window = tmux.open();
  await window.sees("normal mode");
  window.say("Add left-pad");
  await window.sees("Understood.");
  window.say("/undo here we use pnpm");
  await window.sees('Remembered: "Always use pnpm."');

  await repo.json(["ask", "Install the packages"]);
  expect(requests.findLast(({ tools }) => tools.length > 0).prompt).toContain("- Always use pnpm.");
});
