package dev.vbash;

import dev.vbash.BashToolException.Kind;
import java.util.List;
import java.util.Optional;

/**
 * One of the tools that the MCP server offers a language model: {@code bash}, {@code jobs}, {@code read_file},
 * {@code write_file}, {@code edit_file} and {@code changes}. The texts, schemas and results are the same.
 */
public final class ModelTool {
    /**
     * What a tool answers.
     *
     * @param text the whole answer, for the model to read
     * @param isError whether the tool failed or hit a limit, which the text then tells. A script's own status is no error
     * @param json the same as a JSON object that fits {@link #outputSchema}, if there is one
     * @param image an image to show beside the text
     */
    public record Reply(String text, boolean isError, Optional<String> json, Optional<Image> image) {}

    /**
     * An image that {@code read_file} found.
     *
     * @param mediaType such as {@code image/png}
     * @param bytes the file's content
     */
    public record Image(String mediaType, byte[] bytes) {}

    private final Bash bash;
    private final String name;
    private final String title;
    private final String description;
    private final String inputSchema;
    private final Optional<String> outputSchema;
    private final boolean isReadOnly;

    private ModelTool(Bash bash, Fields fields) {
        this.bash = bash;
        name = fields.text();
        title = fields.text();
        description = fields.text();
        inputSchema = fields.text();
        outputSchema = fields.optionalText();
        isReadOnly = fields.flag();
    }

    /**
     * {@return every tool, described with the mounts, network and limits that the sandbox has now}
     *
     * @param bash the sandbox, which stays the caller's to close
     */
    public static List<ModelTool> all(Bash bash) {
        return Fields.present(bash).call("tools.list").rest(fields -> new ModelTool(bash, fields));
    }

    /** {@return the name that the model calls it by} */
    public String name() {
        return name;
    }

    /** {@return its name for people} */
    public String title() {
        return title;
    }

    /** {@return what it does} It names no host path. */
    public String description() {
        return description;
    }

    /** {@return the JSON schema of its arguments} */
    public String inputSchema() {
        return inputSchema;
    }

    /** {@return the JSON schema of its result, if it gives one as data} */
    public Optional<String> outputSchema() {
        return outputSchema;
    }

    /** {@return whether it changes nothing} */
    public boolean isReadOnly() {
        return isReadOnly;
    }

    /**
     * Does what the model asked for. Bad arguments, a missing file and a limit are replies, which the model should see.
     *
     * @param argumentsJson a JSON object that fits {@link #inputSchema}
     * @return the answer
     * @throws BashToolException if the call was cancelled, or the sandbox is closed
     */
    public Reply call(String argumentsJson) {
        Fields reply = BashTool.run(bash, "tools.call", name, argumentsJson == null ? "" : argumentsJson);
        return switch (reply.text()) {
            case "cancelled" -> throw new BashToolException(Kind.CANCELLED, Turn.cancelled());
            case "failed" -> new Reply(reply.text(), true, Optional.empty(), Optional.empty());
            default -> new Reply(reply.text(), reply.flag(), reply.optionalText(), image(reply));
        };
    }

    private static Optional<Image> image(Fields reply) {
        return reply.hasNext() ? Optional.of(new Image(reply.text(), reply.bytes())) : Optional.empty();
    }
}
