/** Runs one turn of an agent in a project, and sorts out its events. */
export async function takeTurn(agent, project, options = {}) {
  const turn = { prompt: "Do the task.", cwd: project.dir, env: project.env, readable: [], sandbox: true };
  const events = [];
  for await (const event of agent.run({ ...turn, signal: new AbortController().signal, ...options })) {
    events.push(event);
    options.onEvent?.(event);
  }
  const all = (type) => events.filter((event) => event.type === type);
  return { events, all, ending: events.at(-1).ending, usage: all("usage")[0] };
}
