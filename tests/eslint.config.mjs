import js from "@eslint/js";
import globals from "globals";

// Tests also hand functions to the window and to a browser.
export default [js.configs.recommended, { languageOptions: { globals: { ...globals.node, ...globals.browser } } }];
