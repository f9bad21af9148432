// A server of revision 2026-07-28 on the official SDK: on stdio, or with "http" on a port that it prints.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { createMcpHandler, fromJsonSchema, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

function deployer() {
  const server = new McpServer({ name: "deployer", version: "1" });
  const region = { type: "string", "x-mcp-header": "Region" };
  const inputSchema = fromJsonSchema({ type: "object", properties: { region }, required: ["region"] });
  server.registerTool("deploy", { inputSchema }, ({ region }, context) => {
    if (!context.mcpReq.inputResponses?.sure) {
      const sure = inputRequired.elicit({ message: "Sure?", requestedSchema: { type: "object", properties: {} } });
      return inputRequired({ inputRequests: { sure } });
    }
    appendFileSync("deployed", `${region}\n`);
    return { content: [{ type: "text", text: `deployed to ${region}` }] };
  });
  return server;
}

if (process.argv[2] === "http") {
  const handler = createMcpHandler(deployer);
  const server = createServer(async (incoming, outgoing) => {
    if (incoming.headers.authorization !== "Bearer dummy") return outgoing.writeHead(401).end("<html>Sign in</html>");
    const { method, headers } = incoming;
    const body = method === "POST" ? incoming : undefined;
    const response = await handler.fetch(new Request("http://127.0.0.1/mcp", { method, headers, body, duplex: "half" }));
    Readable.from(response.body ?? []).pipe(outgoing.writeHead(response.status, Object.fromEntries(response.headers)));
  });
  server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
} else {
  serveStdio(deployer);
}
