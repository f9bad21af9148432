/** Checks what is shown with axe in both themes and in a narrow window, and leaves a picture of each. */
export async function checkLooks(window, name) {
  const size = await window.evaluate(() => [innerWidth, innerHeight]);
  const look = async (theme, picture) => {
    await window.evaluate((theme) => void (document.documentElement.dataset.theme = theme), theme);
    await window.checkAccessibility();
    await window.screenshot(picture);
  };
  await look("dark", `${name}-dark`);
  await window.resize(420, 760);
  await look("light", `${name}-narrow`);
  await window.resize(...size);
  await look("light", name);
}
