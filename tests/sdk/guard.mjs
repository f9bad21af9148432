// Guards the call on standard input, with a tool that notes each run, and prints the result.
import { appendFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { guard } from "sayso";

function refund({ amount }) {
  appendFileSync("refunded", `${amount}\n`);
  return { paid: amount };
}

const inputSchema = { type: "object", required: ["amount"] };
console.log(JSON.stringify(await guard(await json(process.stdin), refund, { sessionId: "s1", inputSchema })));
