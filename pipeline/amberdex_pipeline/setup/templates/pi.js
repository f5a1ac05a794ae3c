const TOOLS = $TOOLS;

export default function (pi) {
  const on = (name, handler) =>
    pi.on(
      name,
      safely((event, { cwd, sessionManager: session }) => {
        const place = { cwd, session_id: session.getSessionId(), transcript_path: session.getSessionFile() };
        return handler(event, (more) => ask({ hook_event_name: name, ...place, ...more }), session);
      }),
    );
  on("session_start", async (_, recall, session) => {
    await recall({ source: session.getBranch().some((entry) => entry.type === "message") ? "resume" : "startup" });
  });
  on("session_compact", async (_, recall) => {
    await recall();
  });
  on("before_agent_start", async ({ prompt }, recall, session) => {
    // `amberdex search` leaves this conversation out.
    process.env.AMBERDEX_SESSION = session.getSessionId();
    // A compaction at the end of `pi -p` is not announced.
    const last = session.getBranch().findLast(({ type }) => type === "message" || type === "compaction");
    if (last?.type === "compaction") await recall({ hook_event_name: "session_compact" });
    const content = await recall({ prompt });
    if (content) return { message: { customType: "amberdex", content, display: false } };
  });
  on("tool_result", async ({ toolName, input, content, isError }, recall) => {
    if (!TOOLS.includes(toolName) || (isError && toolName !== "bash")) return;
    const output = toolName === "bash" ? content.map((part) => part.text ?? "").join("\n") : "";
    const text = await recall({ tool_name: toolName, tool_input: input, exit_code: isError ? 1 : 0, output });
    if (text) return { content: [...content, { type: "text", text }] };
  });
}
