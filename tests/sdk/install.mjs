// Builds both packages into archives, and installs those into a scratch folder, as a user would.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { REPO } from "../support/sayso.mjs";

export const PYTHON = join(REPO, ".tools/venv/bin/python");

/** Returns the folder. Node finds the package from a script in it, and Python with it as `PYTHONPATH`. */
export async function installPackages(machine) {
  const folder = join(machine.root, "installed");
  const run = async (program, args, cwd = folder) => {
    const { code, stdout, stderr } = await machine.spawn(program, args, { cwd }).done;
    assert.equal(code, 0, `${program} ${args.join(" ")}\n${stdout}${stderr}`);
  };
  const archive = (ending) => join(folder, readdirSync(folder).find((name) => name.endsWith(ending)));
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), "{}");
  await run("npm", ["pack", "--offline", "--pack-destination", folder], join(REPO, "sdk/typescript"));
  await run("npm", ["install", "--offline", "--no-audit", archive(".tgz")]);
  await run(PYTHON, ["-m", "build", "--no-isolation", "--outdir", folder, join(REPO, "sdk/python")]);
  await run(PYTHON, ["-m", "pip", "install", "--no-index", "--target", folder, archive(".whl")]);
  return folder;
}
