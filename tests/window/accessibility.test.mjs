// Every screen and dialog, in both themes and at a phone's width, under axe.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { Machine } from "../support/sayso.mjs";
import { useDesktop } from "../support/window.mjs";
import { holdAll, policy } from "./calls.mjs";

const open = useDesktop();
const screenTitles = () => [...document.querySelectorAll("nav[aria-label=Screens] .truncate")].map((title) => title.textContent);

/** Each screen loads its own data, and has done so once the page stops changing. */
const untilStill = () =>
  new Promise((resolve) => {
    let timer = setTimeout(resolve, 600);
    new MutationObserver(() => {
      clearTimeout(timer);
      timer = setTimeout(resolve, 600);
    }).observe(document.body, { subtree: true, childList: true });
  });

for (const [theme, width] of [["light", 1240], ["dark", 1240], ["light", 380]]) {
  test(`no serious fault and no sideways scrolling in the ${theme} theme at ${width} pixels`, async (t) => {
    const machine = new Machine(t);
    writeFileSync(join(machine.saysoHome, "window.json"), JSON.stringify({ theme }));
    const window = await open(machine, { env: { TMPDIR: machine.root } });
    await window.resize(width, 780);
    const isNarrow = width < 700;
    async function check(name) {
      await window.screenshot(`${theme}-${width}-${name}`);
      await window.checkAccessibility();
      const tooWide = await window.evaluate(() =>
        [...document.querySelectorAll("body, main, dialog, .page-scroll, .call-scroll, .dialog-body, .actions")]
          .filter((element) => element.scrollWidth > element.clientWidth + 1)
          .map((element) => `${element.tagName} ${element.className}`),
      );
      assert.deepEqual(tooWide, [], name);
    }
    async function checkDialog(name, keys, selector = "dialog") {
      await window.press(...keys);
      await window.find(selector);
      await check(name);
      await window.press("Escape");
      await window.gone(selector);
    }

    await check("welcome");
    await window.button("Try a sample");
    await window.find("[role=option]", "git push");
    await check("queue");
    const calls = { shell: "git push", edit: "total.ts", fields: "Logistics", refused: "psql" };
    for (const [name, text] of Object.entries(calls)) {
      await window.select(text);
      await window.find("h2", "Details");
      await check(name);
      if (name === "edit") await checkDialog("denial", ["d"], ".denial");
      if (isNarrow) await window.button("Back to the list");
    }
    await checkDialog("palette", ["ctrl+k"]);
    await checkDialog("keys", ["question"]);
    await checkDialog("batch", ["shift+x", "a"], "dialog:has(.line)");

    for (const title of (await window.evaluate(screenTitles)).slice(1)) {
      if (isNarrow) await window.button("Screens and sessions");
      if (title === "Settings") await check("sidebar");
      await window.goTo(title);
      await window.evaluate(untilStill);
      if (title === "Settings") await window.find(".finding");
      await check(title.toLowerCase());
    }
  });
}

test("the focus follows the selection, and the folded sidebar is entered and left by keyboard", async (t) => {
  const machine = new Machine(t, policy());
  await holdAll(machine, "one", "two");
  const window = await open(machine);
  await window.shown("deploy one");
  await window.press("j");
  await window.shown("deploy two");
  await window.find("[role=listbox][aria-activedescendant]:focus");
  await window.button("Approve");
  await window.shown("deploy one");
  await window.find("[role=listbox][aria-activedescendant]:focus");

  await window.goTo("Grants");
  await window.resize(800, 700);
  await window.evaluate(() => document.querySelector(".menu-button").focus());
  await window.press("Return");
  await window.find(".sidebar :focus", "Grants");
  await window.press("Escape");
  await window.find(".menu-button:focus");
  await window.gone(".sidebar-open");
});
