// A program on the TypeScript Agent SDK. It is copied beside the installed package, and stops its agent on SIGUSR2.
import { withSayso } from "sayso";

const { query } = await import(process.argv[2]);
const agent = query({ prompt: "go", options: withSayso({ permissionMode: "default" }) });
process.on("SIGUSR2", () => agent.interrupt());
for await (const message of agent) if (message.type === "result") break;
