package dev.vbash;

import dev.vbash.BashToolException.Kind;
import java.util.List;

/**
 * A sandbox as a tool for a language model. The texts, schemas and results are the same as the MCP server's.
 * {@link ModelTool} has this tool and the others, such as the one that reads the jobs that a command leaves.
 */
public final class BashTool {
    private final Bash bash;
    private final List<String> constants = Native.call(0, null, "tool.constants").rest(Fields::text);

    private BashTool(Bash bash) {
        this.bash = Fields.present(bash);
    }

    /**
     * {@return the tool for a sandbox}
     *
     * @param bash the sandbox, which stays the caller's to close
     */
    public static BashTool of(Bash bash) {
        return new BashTool(bash);
    }

    /** {@return the tool's name} */
    public String name() {
        return constants.get(0);
    }

    /** {@return the JSON schema of its argument} */
    public String inputSchema() {
        return constants.get(1);
    }

    /** {@return the JSON schema of its result} */
    public String outputSchema() {
        return constants.get(2);
    }

    /** {@return what it does, with the mounts, network and limits that the sandbox has now} It names no host path. */
    public String description() {
        return bash.call("tool.describe").text();
    }

    /** {@return the description, and every command of the sandbox} */
    public String systemPrompt() {
        return bash.call("tool.describe").rest(Fields::text).get(1);
    }

    /**
     * Runs what the model asked for. A limit is a result, which the model should see, and so are denials. Of a long
     * stream, the result has the first and the last 15,000 bytes; {@link Bash.Builder#maxOutputBytes} can lower that.
     * It names a file in the sandbox that has the rest.
     *
     * @param argumentsJson a JSON object that fits {@link #inputSchema}
     * @return a JSON object that fits {@link #outputSchema}
     * @throws BashToolException if there is no result
     */
    public String call(String argumentsJson) {
        Fields reply = run(bash, "tool.call", argumentsJson == null ? "" : argumentsJson);
        return switch (reply.text()) {
            case "invalid" -> throw new BashToolException(
                    Kind.INVALID_INPUT, new BashException(BashException.INVALID_ARGUMENT, reply.text()));
            case "cancelled" -> throw new BashToolException(Kind.CANCELLED, Turn.cancelled());
            default -> reply.text();
        };
    }

    static Fields run(Bash bash, String operation, Object... arguments) {
        try {
            return bash.run(bash.newTurn(), null, operation, arguments);
        } catch (BashException failure) {
            boolean cancelled = failure.status() == BashException.CANCELLED;
            throw new BashToolException(cancelled ? Kind.CANCELLED : Kind.UNAVAILABLE, failure);
        }
    }
}
