// A new user's day on the starter policy, with three real Claude Code sessions open in terminals.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Claude, bash, tool } from "../support/claude.mjs";
import { Machine } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";

const open = useDesktop();

function conversations(file) {
  const edit = { file_path: file, old_string: "price * 1.19", new_string: "round(price * 1.19)" };
  const helper = { description: "Write the changelog", prompt: "Start the changelog", subagent_type: "general-purpose", run_in_background: false };
  const options = ["Postgres", "SQLite"].map((label) => ({ label, description: label }));
  const questions = [{ question: "Which database?", header: "Database", multiSelect: false, options }];
  return [
    {
      match: "Totals are a cent off",
      turns: [
        tool("read", "Read", { file_path: file }),
        { text: "The tax is never rounded, so I will round it.", tools: [tool("edit", "Edit", edit)] },
        { text: "Now I will tidy up.", tools: [bash("tidy", "git status --short && git stash drop")] },
      ],
    },
    { match: "Prepare the release", turns: [tool("delegate", "Agent", helper)] },
    { match: "Start the changelog", turns: [bash("changelog", "touch CHANGELOG.md")] },
    { match: "Add a database", turns: [tool("question", "AskUserQuestion", { questions })] },
  ];
}

test("a new user connects Claude Code and answers several sessions, each with its context", async (t) => {
  const machine = new Machine(t);
  const file = join(machine.project, "total.js");
  writeFileSync(file, "export const total = (price) => price * 1.19;\n");
  execFileSync("git", ["init", "--quiet", "--initial-branch", "fix/rounding", machine.project], { env: machine.env });
  const claude = await Claude.on(machine, { conversations: conversations(file) }, { connect: false });
  const window = await open(machine);
  await window.button("Connect Claude Code");
  await window.find(".empty", "All clear");
  await window.screenshot("day-connected");
  for (const prompt of ["Totals are a cent off", "Prepare the release", "Add a database"]) await claude.interactive({ prompt });

  await window.find("[role=option]", "Answer it there");
  await window.find("[role=option]", "CHANGELOG");
  await window.select("total.js");
  await window.find(".places", "fix/rounding");
  await window.find(".quote", "Totals are a cent off");
  await window.find(".quote", "The tax is never rounded");
  await window.find(".earlier", "Read");
  await window.find(".why", "also open in the agent's terminal");
  await window.armed();
  await window.screenshot("day-edit");
  await window.button("Approve");
  await claude.result("edit");
  assert.match(readFileSync(file, "utf8"), /round\(/);

  await window.select("touch CHANGELOG.md");
  await window.find(".places", "general-purpose");
  await window.screenshot("day-subagent");
  await window.button("Approve");
  await claude.result("changelog");
  assert.ok(claude.made("CHANGELOG.md"));

  await window.select("git stash drop");
  await window.find(".marked", "git stash drop");
  await window.screenshot("day-shell");
  await window.button("Deny");
  await window.fill("Message for the agent", "Leave my stash alone");
  await window.press("ctrl+Return");
  assert.match((await claude.result("tidy")).text, /Leave my stash alone/);

  await window.select("git stash drop");
  await window.find(".why", "The answer took effect");
  await window.screenshot("day-denied");
});
