// Written by `leftoff setup`, which replaces this file. `leftoff setup pi --remove` deletes it.
// It hands pi's events to `leftoff hook pi`, and never fails or blocks the agent.

import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { createServer, type Server } from "node:net";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const PROGRAM = "leftoff";
const TIMEOUT_MS = 30_000;
/** More than leftoff keeps of a command's output. */
const OUTPUT_CHARACTERS_MAX = 16_384;
const SOURCES = { startup: "startup", new: "clear", resume: "resume", fork: "startup" } as const;

const CONTROL_VERSION = 1;
const CONTROL_CHARACTERS_MAX = 1_000_000;

interface Reply {
  hookSpecificOutput?: { additionalContext?: string };
}

/** Returns what the hook has to tell the agent. */
async function send(ctx: ExtensionContext, event: string, fields: object): Promise<string | undefined> {
  try {
    const payload = JSON.stringify({
      hook_event_name: event,
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      pid: process.pid,
      ...fields,
    });
    const printed = await new Promise<string>((resolve) => {
      const hook = execFile(PROGRAM, ["hook", "pi"], { timeout: TIMEOUT_MS }, (_, out) => resolve(out));
      hook.stdin?.on("error", () => {}).end(payload);
    });
    return (JSON.parse(printed || "{}") as Reply).hookSpecificOutput?.additionalContext;
  } catch {
    return undefined;
  }
}

function textOf(content: readonly { type: string; text?: string }[]): string {
  return content.map((block) => (block.type === "text" ? block.text : "")).join("");
}

/** File contents stay in pi. */
function call(event: { toolName: string; toolCallId: string; input: object }) {
  const { command, path } = event.input as { command?: unknown; path?: unknown };
  return { tool_name: event.toolName, tool_use_id: event.toolCallId, tool_input: { command, path } };
}

/** `leftoff agent` reaches the pi that it started through this socket: one JSON line each way. */
function control(pi: ExtensionAPI) {
  // The path has to outlast a reload, and must not reach a pi that this one starts.
  const kept = globalThis as { leftoffSocket?: string | undefined };
  kept.leftoffSocket ??= process.env.LEFTOFF_CTL_SOCKET;
  delete process.env.LEFTOFF_CTL_SOCKET;
  const path = kept.leftoffSocket;
  if (!path) return;
  let server: Server | undefined;
  let asking = false;

  // Only a command may replace the session.
  pi.registerCommand("leftoff-fresh", { handler: async (_, ctx) => void (await ctx.newSession()) });
  pi.registerCommand("leftoff-reload", { handler: (_, ctx) => ctx.reload() });

  const command = (name: string) => (ctx: ExtensionContext) => {
    if (!ctx.isIdle()) return { error: "it is in mid-turn, so abort it first" };
    setImmediate(() => pi.sendUserMessage(name, { expandPromptTemplates: true }));
    return {};
  };
  const deliver = (deliverAs: "steer" | "followUp") => async (ctx: ExtensionContext, text: string) => {
    if (asking) return { error: "it is waiting for an answer" };
    if (!ctx.model) return { error: "it has no model" };
    if (ctx.isIdle()) await send(ctx, "input", { prompt: text });
    pi.sendUserMessage(text, { deliverAs });
    return {};
  };
  const ops: Record<string, (ctx: ExtensionContext, text: string) => object> = {
    hello: () => ({ version: CONTROL_VERSION, ops: Object.keys(ops) }),
    status: (ctx) => ({ idle: ctx.isIdle(), pending: ctx.hasPendingMessages(), asking }),
    steer: deliver("steer"),
    follow_up: deliver("followUp"),
    abort: (ctx) => {
      ctx.abort();
      return {};
    },
    fresh: command("/leftoff-fresh"),
    reload: command("/leftoff-reload"),
  };
  const answer = async (ctx: ExtensionContext, line: string) => {
    try {
      const { op, text } = JSON.parse(line) as { op: string; text: string };
      return Object.hasOwn(ops, op) ? await ops[op]?.(ctx, text) : { error: `there is no op ${op}` };
    } catch (error) {
      return { error: String(error) };
    }
  };

  pi.on("ui_prompt_start", () => {
    asking = true;
  });
  pi.on("ui_prompt_end", () => {
    asking = false;
  });
  pi.on("session_start", (_, ctx) => {
    server?.close();
    rmSync(path, { force: true });
    server = createServer((socket) => {
      let line = "";
      socket.setEncoding("utf8").on("error", () => {});
      socket.on("data", async (chunk) => {
        line += chunk;
        if (line.length > CONTROL_CHARACTERS_MAX) socket.destroy();
        else if (line.endsWith("\n")) socket.end(`${JSON.stringify(await answer(ctx, line))}\n`);
      });
    });
    server.on("error", () => {});
    server.listen(path).unref();
  });
  pi.on("session_shutdown", () => {
    server?.close();
    server = undefined;
  });
}

export default function (pi: ExtensionAPI) {
  control(pi);
  /** A packet that is not in the conversation yet. */
  let packet: string | undefined;
  let last: { text: string; failed: boolean } | undefined;
  const open = new Set<string>();
  const message = (content: string) => ({ customType: "leftoff", content, display: false });

  try {
    const passedOn = Object.entries(process.env).filter(([name]) => /^(LEFTOFF|XDG)_/.test(name));
    const env = Object.fromEntries(passedOn) as Record<string, string>;
    pi.registerMcpServer("leftoff", { command: PROGRAM, args: ["mcp"], env, exposure: "direct" });
  } catch {
    // A second copy of this extension, the user's or the project's, has registered it.
  }

  pi.on("session_start", async ({ reason }, ctx) => {
    if (reason !== "reload") packet = await send(ctx, "session_start", { source: SOURCES[reason] });
  });

  pi.on("session_compact", async (_, ctx) => {
    packet = await send(ctx, "session_start", { source: "compact" });
  });

  pi.on("input", async ({ text, source }, ctx) => {
    if (source !== "extension") await send(ctx, "input", { prompt: text });
  });

  pi.on("before_agent_start", () => {
    const content = packet;
    packet = undefined;
    return content ? { message: message(content) } : undefined;
  });

  // After a compaction in mid-turn, the packet goes with each request until a prompt stores it.
  pi.on("context", ({ messages }) => {
    if (!packet) return undefined;
    return { messages: [...messages, { role: "custom", ...message(packet), timestamp: Date.now() }] };
  });

  pi.on("tool_call", async (event, ctx) => {
    open.add(event.toolCallId);
    await send(ctx, "tool_call", call(event));
  });

  pi.on("tool_result", async (event, ctx) => {
    open.delete(event.toolCallId);
    const { content, structuredContent, isError } = event;
    const output = event.toolName === "bash" ? textOf(content).slice(-OUTPUT_CHARACTERS_MAX) : "";
    const exit_code = (structuredContent as { exit_code?: unknown } | undefined)?.exit_code;
    const tool_response = { output, is_error: isError, exit_code };
    const text = await send(ctx, "tool_result", { ...call(event), tool_response });
    return text ? { content: [...content, { type: "text", text }], structuredContent } : undefined;
  });

  // A call that ends with no result was blocked before it ran.
  pi.on("tool_execution_end", async ({ toolCallId }, ctx) => {
    if (open.delete(toolCallId)) await send(ctx, "tool_blocked", { tool_use_id: toolCallId });
  });

  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    const failed = message.stopReason === "error";
    last = { text: failed ? (message.errorMessage ?? "") : textOf(message.content), failed };
  });

  pi.on("agent_settled", async ({ aborted }, ctx) => {
    const fields = { last_assistant_message: last?.text, is_interrupt: aborted || last?.failed };
    last = undefined;
    await send(ctx, "agent_settled", fields);
  });

  pi.on("session_shutdown", async ({ reason }, ctx) => {
    if (reason !== "reload") await send(ctx, "session_shutdown", { reason });
  });
}
