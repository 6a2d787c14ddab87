// The tools that the MCP server gives a model.

import type { Turns } from "./turns.js";
import { type Abortable, fromNative, signalOf } from "./values.js";

export interface ToolReply {
  /** What to show the model. */
  text: string;
  /** Whether the tool could not do its job. A script's status that is not 0 is an answer. */
  isError: boolean;
  /** The same as data, which fits the tool's `outputSchema`. */
  data?: unknown;
  image?: { mediaType: string; bytes: Buffer };
}

export interface Tool {
  name: string;
  title: string;
  description: string;
  /** A JSON Schema. */
  inputSchema: Record<string, unknown>;
  outputSchema?: Record<string, unknown>;
  isReadOnly: boolean;
  /** Takes the model's arguments, or their JSON. A mistake in them is a reply with `isError`. */
  call(args: unknown, options?: Abortable): Promise<ToolReply>;
}

type NativeTool = Omit<Tool, "inputSchema" | "outputSchema" | "call"> & {
  inputSchema: string;
  outputSchema?: string;
};

export async function listTools(turns: Turns, options: Abortable): Promise<Tool[]> {
  const tools = await turns.perform<unknown[]>("tools", { signal: signalOf(options) });
  return tools.map((native) => {
    const { inputSchema, outputSchema, ...described } = fromNative<NativeTool>(native);
    return {
      ...described,
      inputSchema: JSON.parse(inputSchema),
      ...(outputSchema && { outputSchema: JSON.parse(outputSchema) }),
      call: (args, callOptions = {}) => callTool(turns, described.name, args, callOptions),
    };
  });
}

export async function callTool(
  turns: Turns,
  name: string,
  args: unknown,
  options: Abortable,
): Promise<ToolReply> {
  const json = typeof args === "string" ? args : JSON.stringify(args ?? {});
  const operation = { call_tool: { name, arguments: json } };
  const reply = fromNative<ToolReply>(
    await turns.perform(operation, { signal: signalOf(options) }),
  );
  if (typeof reply.data === "string") {
    reply.data = JSON.parse(reply.data);
  }
  if (reply.image) {
    reply.image = fromNative(reply.image);
  }
  return reply;
}
