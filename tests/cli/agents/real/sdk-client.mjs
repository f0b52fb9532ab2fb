// Calls `resume` with the official SDK's client. Arguments: leftoff, and the folder to run it in.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, cwd] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"], cwd, env: process.env }));
await client.listTools();
const result = await client.callTool({ name: "resume", arguments: {} });
await client.close();
console.log(JSON.stringify(result));
process.exitCode = result.isError ? 1 : 0;
