// How a call's input and its context are shown.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Machine, until } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { hold, policy } from "./calls.mjs";

const open = useDesktop();
const runs = (id, effect, pattern) => ({ id, effect, tool: "Bash", input: { command: { runs: pattern } } });

async function desk(t, rules) {
  const machine = new Machine(t, policy(rules));
  const window = await open(machine);
  let calls = 0;
  async function show(name, input) {
    const { entry } = await hold(machine, `call-${++calls}`, input, { name });
    const { call } = (await machine.show(entry.id)).context;
    await window.click(`[role=option][data-id="${call}"]`);
    await window.find(`[data-call="${call}"]`);
  }
  return { machine, window, show };
}

test("each tool has a view of its own, and the JSON is one key away", async (t) => {
  const { machine, window, show } = await desk(t, [runs("greet", "allow", "echo *"), runs("pushes", "ask", "git push *")]);
  await show("Bash", { command: "echo 'grüß 😀' && git push origin main; make", timeout: 5000 });
  assert.deepEqual(await window.texts(".parts .badge"), ["Allow", "Ask", "No rule"]);
  assert.deepEqual(await window.texts(".parts .hint"), ["greet", "pushes", ""]);
  assert.equal((await window.texts(".marked")).join(""), "git push origin main");
  await window.find(".fields", "timeout");
  await window.button("Show the rule");
  await window.find(".rule-text", "git push *");
  await window.screenshot("shell");

  await show("Edit", { file_path: "a.txt", old_string: "same\nlimit = 10\n", new_string: "same\nlimit = 99\n", replace_all: true });
  assert.deepEqual(await window.texts(".line.removed .line-text, .line.added .line-text"), ["limit = 10", "limit = 99"]);
  assert.deepEqual(await window.texts("mark"), ["10", "99"]);
  await window.find(".fields", "replace_all");

  const lines = Array.from({ length: 60 }, (_, index) => `line ${index}\n`).join("");
  writeFileSync(join(machine.project, "b.txt"), lines);
  await show("Write", { file_path: "b.txt", content: lines.replace("line 30", "changed") });
  assert.deepEqual(await window.texts(".line.removed .line-text, .line.added .line-text"), ["line 30", "changed"]);
  assert.deepEqual(await window.texts(".line-gap"), ["27 unchanged lines", "26 unchanged lines"]);
  await window.screenshot("write");
  await show("Write", { file_path: "new.txt", content: "fresh" });
  await window.find(".frame-note", "does not exist yet");

  await show("WebFetch", { url: "https://docs.example.com@ex\u0430mple.net/page" });
  assert.deepEqual(await window.texts(".host"), ["xn--exmple-4nf.net"]);
  assert.equal((await window.texts(".input-view .notice")).length, 2);
  await window.screenshot("address");

  const awkward = { 'a":,}': 'ends in \\', "": ["]", { '"': "}," }], last: -0.5 };
  await show("odd", awkward);
  assert.deepEqual(await window.texts(".fields dt"), Object.keys(awkward));
  assert.deepEqual(await window.texts(".fields dd"), ["ends in \\", JSON.stringify(awkward[""]), "-0.5"]);

  const json = '{"2":12345678901234567890,"1":1.50,"text":"500","deep":{"b":[1e400,"\\u00e9"],"a":{}}}';
  await show("mcp__bank__pay", { json });
  assert.deepEqual(await window.texts(".fields dt"), ["2", "1", "text", "deep"]);
  assert.deepEqual(await window.texts(".fields dd"), ["12345678901234567890", "1.50", '"500"', '{"b":[1e400,"é"],"a":{}}']);
  await window.press("v");
  await window.find(".raw");
  assert.equal((await window.texts(".raw .line-text")).join("").replaceAll(" ", ""), json);
});

test("an agent's text is only ever text", async (t) => {
  const { window, show } = await desk(t);
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  await show("<i>tool</i>\u202e", { [markup]: `${markup}\u202egpj.exe\u200b\u200b\u001b[2K\r\u{e0041}\u00a0` });
  assert.deepEqual(await window.texts("#root :is(img, b, i)"), []);
  await window.find(".fields dt", markup);
  assert.deepEqual(await window.texts(".fields .revealed"), ["U+202E", "U+200B ×2", "U+001B", "U+000D", "U+E0041", "U+00A0"]);
  assert.doesNotMatch((await window.texts("body"))[0], /[\u202e\u200b]/);
  await window.screenshot("hidden-characters");

  const refused = await window.evaluate(async () => {
    const directives = new Set();
    addEventListener("securitypolicyviolation", (event) => directives.add(event.effectiveDirective.replace("-elem", "")));
    for (const [tag, textContent] of [["script", "document.title = 1"], ["style", "body { display: none }"]]) {
      document.head.append(Object.assign(document.createElement(tag), { textContent }));
    }
    new Image().src = "data:,";
    await fetch("data:,").catch(() => {});
    for (let tries = 0; directives.size < 4 && tries < 200; tries++) await new Promise((resolve) => setTimeout(resolve, 50));
    return [...directives].sort();
  });
  assert.deepEqual(refused, ["connect-src", "img-src", "script-src", "style-src"]);
});

test("padding hides nothing, and the window says how much is out of view", async (t) => {
  const { window, show } = await desk(t, [runs("greet", "allow", "echo *"), runs("pushes", "ask", "git push *")]);
  const isInView = (text) =>
    window.evaluate((text) => {
      const line = [...document.querySelectorAll(".line")].findLast((line) => line.innerText.includes(text));
      return line?.getBoundingClientRect().bottom < document.querySelector(".call-scroll").getBoundingClientRect().bottom;
    }, text);

  await show("Bash", `echo hi${" ".repeat(5000)}${"\n".repeat(300)}git push spaces`);
  assert.ok(await isInView("git push spaces"));
  assert.deepEqual(await window.texts(".code .revealed, .line-gap"), ["5,000 spaces", "299 blank lines"]);

  await show("Bash", `echo hi${" \u200b".repeat(3000)}; git push marks`);
  assert.ok((await isInView("git push marks")) || (await window.find(".out-of-view button")));

  const chatter = "echo harmless\n".repeat(150);
  await show("Bash", `${chatter}git push middle\n${chatter}make last`);
  assert.ok(await isInView("make last"));
  assert.match((await window.texts(".parts li"))[0], /git push middle/);
  await window.screenshot("padding");
  await window.click(".fold", "285 lines");
  await window.find(".out-of-view button", "more lines of input below");

  await show("Write", { file_path: "big.txt", content: `${"0123456789".repeat(10)}\n`.repeat(50_000) + "the very end" });
  await window.find(".line", "the very end");
  await window.click(".fold", "not shown");
  await window.find(".fold", "more lines below");
  await until("the end of the text", async () => {
    await window.evaluate(() => document.querySelector(".long-code").scrollBy(0, 1e9));
    return (await window.texts(".long-code"))[0].includes("the very end");
  });
  assert.ok((await window.texts(".line")).length < 100);
});
