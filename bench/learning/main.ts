// `npm run bench:learning -- wishes|conventions`, with `--model provider/model` or `--relay FOLDER`.
// docs/real-model.md has the methods.
import { parseArgs } from "node:util";
import conventions from "./conventions.ts";
import wishes from "./wishes.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { model: { type: "string" }, relay: { type: "string" } },
});
const benchmark = { wishes, conventions }[positionals[0]];
if (!benchmark) throw new Error("Name a benchmark: wishes or conventions.");
if (!values.model === !values.relay) throw new Error("Give either --model provider/model or --relay FOLDER.");

// Of your environment, Pawl gets the keys and the base URL alone.
const passed = Object.entries(process.env).filter(([name]) => /_API_KEY$|_BASE_URL$|^PAWL_CONTEXT_WINDOW$/.test(name));
const env = values.model ? Object.fromEntries(passed) : {};
await benchmark({ ...values, env });
