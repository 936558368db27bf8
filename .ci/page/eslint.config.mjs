import js from "@eslint/js";
import globals from "globals";

export default [js.configs.recommended, {
  languageOptions: { globals: globals.browser },
  rules: {
    eqeqeq: ["error", "smart"],
    "prefer-const": "error",
    // A forgotten variable of one of these names would otherwise be read from `window`.
    "no-restricted-globals": ["error", "name", "status", "event", "top", "length", "open", "close", "stop"],
  },
}];
