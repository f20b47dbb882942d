// `npm run bench:learning -- wishes|conventions`, with `--model provider/model` or `--relay FOLDER`.
// Unlike the tests, these use a real model. `--relay` is for one that has no API.
//   wishes        A model that has not seen Pawl's prompt writes and labels 60 standing wishes and 60 orders for one
//                 occasion, a fifth of them not in English. The target is to keep 90% of the first and 2% at most of the rest.
//   conventions   A script checks the agent's first answer in each of ten chats, and the user corrects every breach. Only
//                 the store passes from one chat to the next. The target is a fifth as many repeated corrections as without it.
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
