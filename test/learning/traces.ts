export const works = (command, output = "") => ({ tool: "bash", command, output, failed: false });
export const fails = (command, output) => ({ tool: "bash", command, output, failed: true });
export const edit = (path) => ({ tool: "edit_file", path, output: "Edited.", failed: false });

/** A turn that made these calls, one after another. */
export function traceOf(steps, ending = { reason: "completed" }) {
  const events = steps.flatMap(({ output, failed = false, ...about }, at) => [
    { type: "tool-call", id: `call-${at}`, input: {}, ...about },
    { type: "tool-result", id: `call-${at}`, output, failed },
  ]);
  return [...events, { type: "end", ending }];
}
