/** The content security policy admits a `<style>` element only if it carries this nonce. */
export const styleNonce = document.querySelector<HTMLMetaElement>("meta[name=style-nonce]")?.content ?? "";
