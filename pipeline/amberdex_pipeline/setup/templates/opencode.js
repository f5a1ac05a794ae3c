const TOOLS = $TOOLS;

export const Amberdex = async ({ directory }) => {
  const recall = (name, session, more) => ask({ hook_event_name: name, session_id: session, cwd: directory, ...more });
  return {
    event: safely(async ({ event: { type, properties } }) => {
      if (type === "session.created" && !properties.info.parentID) await recall(type, properties.info.id);
      if (type === "session.compacted") await recall(type, properties.sessionID);
    }),
    "chat.message": safely(async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = await recall("chat.message", sessionID, { prompt: typed.map((part) => part.text).join("\n") });
      // Parts are ordered by their ids.
      const id = `${parts.at(-1).id}a`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }),
    "tool.execute.after": safely(async ({ tool, sessionID, args }, result) => {
      if (!TOOLS.includes(tool)) return;
      const exit_code = result.metadata?.exit;
      const call = { tool_name: tool, tool_input: args, exit_code, output: args?.command ? result.output : "" };
      const text = await recall("tool.execute.after", sessionID, call);
      if (text) result.output += `\n\n${text}`;
    }),
  };
};
