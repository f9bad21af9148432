import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { jsonLines, Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { ask, hold, policy } from "./calls.mjs";
import { checkLooks } from "./looks.mjs";

const open = useDesktop();
const rule = (id, effect, runs) => ({ id, effect, tool: "Bash", input: { command: { runs } } });

async function withHistory(t) {
  const machine = new Machine(t, policy([rule("builds", "allow", "make *"), rule("no-sudo", "deny", "sudo *"), rule("deploys", "ask", "deploy *")]));
  await ask(machine, "=cmd()", 'make "Über" PASSWORD=hunter2').answer();
  await ask(machine, "root", "sudo reboot", { session: "night" }).answer();
  for (const [id, verb, input, name] of [["ship", "approve", "deploy web"], ["pay", "deny", { json: '{"amount":120.50}' }, "refund"]]) {
    const call = await hold(machine, id, input, { name });
    await machine.json([verb, id]);
    await call.done;
  }
  const window = await open(machine);
  await window.goTo("History");
  return { machine, window };
}

const lists = (window, expected) =>
  until(`the list to be ${expected}`, async () => String(await window.texts("[aria-busy=false] .row .gist")) === String(expected));

function choose(window, label, text) {
  return until(`${text} in ${label}`, () =>
    window.evaluate((label, text) => {
      const select = document.querySelector(`select[aria-label="${label}"]`);
      const option = [...(select?.options ?? [])].find((option) => option.text.includes(text));
      if (option) select.value = option.value;
      return option && select.dispatchEvent(new Event("change", { bubbles: true }));
    }, label, text),
  );
}

test("the history is searched and filtered, follows new calls, and opens a call's documents", async (t) => {
  const { machine, window } = await withHistory(t);
  const all = ["amount: 120.50", "deploy web", "sudo reboot", 'make "Über" PASSWORD=hunter2'];
  await lists(window, all);
  await window.fill("Search the history", 'BER" pass');
  await lists(window, [all[3]]);
  await window.fill("Search the history", (await machine.show("ship")).approval.id);
  await lists(window, [all[1]]);
  await window.press("Escape");
  await window.button("Filter");
  for (const [label, text, expected] of [
    ["Tool", "refund", [all[0]]],
    ["Session", "night", [all[2]]],
    ["Decided by", "user:", all.slice(0, 2)],
    ["Rule", "builds", [all[3]]],
    ["Outcome", "Denied", [all[0], all[2]]],
  ]) {
    await choose(window, label, text);
    await lists(window, expected);
    await choose(window, label, "");
    await lists(window, all);
  }
  await choose(window, "Time", "Between");
  await window.fill("To", "2020-01-31");
  await window.find(".empty", "No call matches");
  await choose(window, "Time", "Last hour");
  await ask(machine, "new", "make more").answer();
  await lists(window, ["make more", ...all]);

  await window.select("amount");
  await window.find("[data-document=entry]", '"amount": 120.50');
  await checkLooks(window, "history-call");
  await window.click("[aria-label=Document] label", "Decision");
  await window.find("[data-document=decision]", '"decision": "deny"');
  await window.click("[aria-label=Document] label", "Write-back");
  await window.find("[data-document=write_back]", '"wrote_back": true');
});

test("the overview counts the calls, and the chain is verified", async (t) => {
  const { machine, window } = await withHistory(t);
  await window.find(".days figcaption", "Allowed: 2");
  await window.find(".days figcaption", "Denied: 2");
  await window.find(".days .recharts-rectangle");
  assert.equal((await window.texts(".figures dd"))[0], "2");
  await window.button("Verify the chain");
  await window.find(".overview .notice", (await machine.json(["log", "verify"]))[0].head);
  await checkLooks(window, "history");

  const tamper = "import sqlite3, sys; s = sqlite3.connect(sys.argv[1]); s.execute(\"UPDATE log SET effect = 'allow' WHERE seq = 2\"); s.commit()";
  assert.equal((await machine.spawn("python3", ["-c", tamper, join(machine.saysoHome, "sayso.db")]).done).code, 0);
  await window.button("Verify the chain");
  await window.find(".overview .notice", "row 2 was changed");
  await window.click(".asking button", "deploys");
  await lists(window, ["deploy web"]);

  await machine.spawn("python3", ["-c", tamper.replace("'allow'", "'neither'"), join(machine.saysoHome, "sayso.db")]).done;
  await window.goTo("Grants");
  await window.goTo("History");
  await window.find("[aria-label=Overview] [role=alert]", "neither");
});

test("an export is masked unless asked otherwise, is private, and matches the command line's", async (t) => {
  const { machine, window } = await withHistory(t);
  const downloads = join(machine.home, "Downloads");
  mkdirSync(downloads);
  async function exported(ending) {
    await window.button("Save to Downloads");
    await window.find("dialog .notice", ending);
    const path = join(downloads, readdirSync(downloads).find((name) => name.endsWith(ending)));
    assert.equal(statSync(path).mode & 0o777, 0o600);
    return readFileSync(path, "utf8");
  }
  await window.button("Export");
  await window.click("dialog label", "CSV");
  const csv = await exported(".csv");
  await checkLooks(window, "history-export");
  assert.equal(csv, `\ufeff${(await machine.run(["log", "--format", "csv"])).stdout}`);
  const read = "import csv, json, sys; print(json.dumps(list(csv.DictReader(open(0, encoding='utf-8-sig', newline='')))))";
  const rows = JSON.parse((await machine.spawn("python3", ["-c", read], { input: csv }).done).stdout);
  assert.deepEqual(rows.map((row) => row.tool_use_id), ["pay", "ship", "root", "'=cmd()"]);
  assert.equal(JSON.parse(rows[3].input).command, 'make "Über" PASSWORD=••••');
  assert.ok(!JSON.stringify(await machine.json(["log"])).includes("hunter2"));

  await window.click("dialog label", "JSON Lines");
  await window.click("dialog [role=switch]");
  const lines = jsonLines(await exported(".jsonl"));
  assert.match(lines[3].input.command, /hunter2/);
  assert.deepEqual(lines, await machine.json(["log", "--unmasked"]));
});
