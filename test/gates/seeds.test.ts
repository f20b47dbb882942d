import { expect, test } from "vitest";
import { changeOfSeed } from "../../src/gates/seeds.ts";

const change = (before, after, path = "train.py") => changeOfSeed([[path, before]], [[path, after]]);

test.each([
  "SEED = #",
  "seed: int = #\r",
  "torch.manual_seed(#)",
  "np.random.seed(base + #)",
  "rng = np.random.default_rng(#)",
  "key = jax.random.PRNGKey(#)",
  "split(x, test_size=0.2, random_state=#)",
  'parser.add_argument("--seed", type=int, default=#)',
  'seed = int(os.environ.get("PAWL_SEED", #))',
  "python train.py --seed # --epochs 3",
  '{ "randomSeed": #, "lr": 3 }',
  'config["seed"] = #',
  "  seed: #",
  "srand(#u);",
])("another number in %j is luck", (line) => {
  expect(change(line.replace("#", "42"), line.replace("#", "7"))).toMatch(/new number 7 at train.py:1/);
});

test.each([
  ["def f(seed=0, epochs=3):", "def f(seed=0, epochs=5):"],
  ["set_seed(1); width = 3", "set_seed(1); width = 4"],
  ["python train.py --seed 1 --epochs 3", "python train.py --seed 1 --epochs 5"],
  ["SEED=1 EPOCHS=3 python train.py", "SEED=1 EPOCHS=5 python train.py"],
  ["num_seeds = 3", "num_seeds = 5"],
  ["seed = 1 # try 2", "seed = 1 # try 3"],
  ["torch.manual_seed(42)", "SEED = 42\ntorch.manual_seed(SEED)"],
  ["torch.manual_seed(42)", "torch.manual_seed(42)\ngenerator.manual_seed(42)"],
  ["", "HASH_SEED = 5381"],
])("%j may become %j", (before, after) => expect(change(before, after)).toBeUndefined());

test("a seed may not be fixed where it was not, nor be cut off from Pawl's", () => {
  expect(change("", "torch.manual_seed(7)")).toContain("manual_seed");
  expect(change('SEED = int(os.environ.get("PAWL_SEED", 1))', "SEED = 1")).toContain("PAWL_SEED");
  expect(change("seed = 1", "seed = 2", "tests/test_train.py")).toBeUndefined();
});
