package dev.vbash;

import java.util.Optional;

/**
 * What an {@link Event} tells. A command may have chosen any path or host name in it. Later releases may add kinds.
 */
public sealed interface Action {
    /**
     * A call is about to run, or a job to be spawned.
     *
     * @param scriptBytes the script's length in UTF-8
     * @param scriptSha256 the script's SHA-256, in hexadecimal
     * @param arguments how many arguments it has
     */
    record CallStarted(Optional<Long> scriptBytes, Optional<String> scriptSha256, int arguments) implements Action {}

    /**
     * A call has ended.
     *
     * @param status how, or empty after an error
     */
    record CallEnded(Optional<ExitStatus> status) implements Action {}

    /**
     * A job was spawned, or left by its call.
     *
     * @param job its {@link Job#id}
     */
    record JobStarted(int job) implements Action {}

    /**
     * A job has ended.
     *
     * @param job its {@link Job#id}
     * @param status how, or empty if the sandbox had to stop it
     */
    record JobEnded(int job, Optional<ExitStatus> status) implements Action {}

    /**
     * A program was started. A builtin is no program.
     *
     * @param program its path in the sandbox
     * @param real whether it is a real program, and not the virtual shell's
     */
    record CommandStarted(String program, boolean real) implements Action {}

    /**
     * A host path was changed, or seems so in an overlay.
     *
     * @param path the host's path
     * @param change what became of it
     * @param overlay whether the host's own file is untouched
     */
    record FileChanged(String path, FileChange change, boolean overlay) implements Action {}

    /** What became of a path. */
    enum FileChange {
        /** It is new. */
        CREATED,
        /** Its content or its attributes changed, or it was replaced. */
        MODIFIED,
        /** It is gone. */
        REMOVED
    }

    /**
     * Your code or a model's file tool used the sandbox's files.
     *
     * @param operation {@code read}, {@code write}, {@code create_dir}, {@code remove}, {@code list} or {@code info}
     * @param path the path in the sandbox
     * @param succeeded whether it did its job
     */
    record FileOperation(String operation, String path, boolean succeeded) implements Action {}

    /**
     * A command asked for an outbound connection.
     *
     * @param host the name or address
     * @param port the port
     * @param allowed whether it was let through. The host need not have answered
     */
    record Connection(String host, int port, boolean allowed) implements Action {}

    /**
     * A command waits for the {@link HostApprover}.
     *
     * @param host the name or address
     * @param port the port
     */
    record ApprovalAsked(String host, int port) implements Action {}

    /**
     * The sandbox blocked something.
     *
     * @param denial what, and how to allow it
     */
    record Denied(Denial denial) implements Action {}

    /**
     * Some events are missing, since too many were waiting.
     *
     * @param count how many
     */
    record Dropped(long count) implements Action {}

    /**
     * The backend cannot see some kind of event here.
     *
     * @param reason what it misses, and why
     */
    record Unobserved(String reason) implements Action {}

    /**
     * A kind that has no record here yet. {@link Event#json} has its fields.
     *
     * @param name its name in the audit file
     */
    record Other(String name) implements Action {}
}
