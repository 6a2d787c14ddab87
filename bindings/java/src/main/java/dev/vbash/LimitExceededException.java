package dev.vbash;

/** A limit ended a call. The status is {@link #EXECUTION_ERROR}, and the sandbox stays usable. */
public final class LimitExceededException extends BashException {
    private static final long serialVersionUID = 1L;

    /** What a call can run out of. */
    public enum Limit {
        /** {@link Bash.Builder#timeout}. */
        TIMEOUT,
        /** {@link Bash.Builder#maxMemoryBytes}. */
        MEMORY,
        /** {@link Bash.Builder#maxProcesses}. */
        PROCESSES,
        /** {@link Bash.Builder#maxCommands}. */
        COMMANDS,
        /** {@link Bash.Builder#maxStreamedBytes}. */
        OUTPUT,
        /** Recursion or nesting. */
        DEPTH,
        /** {@link Bash.Builder#maxDiskBytes}. */
        DISK;

        static Limit named(String name) {
            return switch (name) {
                case "timeout" -> TIMEOUT;
                case "memory" -> MEMORY;
                case "process" -> PROCESSES;
                case "command" -> COMMANDS;
                case "output" -> OUTPUT;
                case "depth" -> DEPTH;
                case "disk" -> DISK;
                default -> throw new BashException(EXECUTION_ERROR, name + " limit exceeded");
            };
        }
    }

    /** The limit. */
    private final Limit limit;
    /** The output so far. */
    private final ExecResult partialResult;

    LimitExceededException(Limit limit, String message, ExecResult partialResult) {
        super(EXECUTION_ERROR, message);
        this.limit = limit;
        this.partialResult = partialResult;
    }

    /** {@return the limit that was hit} */
    public Limit limit() {
        return limit;
    }

    /** {@return the output so far, with the exit code 124 for a timeout and 137 for any other limit} */
    public ExecResult partialResult() {
        return partialResult;
    }
}
