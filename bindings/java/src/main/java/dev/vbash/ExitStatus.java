package dev.vbash;

import dev.vbash.LimitExceededException.Limit;
import java.util.Optional;

/**
 * How a job or a call ended.
 *
 * @param code the script's own status, or 124 for a timeout, 130 for a cancellation and 137 for any other limit
 * @param termination what ended it
 * @param limit which limit did, if one did
 * @param message the same for a person, with the call that would raise the limit
 */
public record ExitStatus(int code, Termination termination, Optional<Limit> limit, String message) {
    /** What ended a job or a call. */
    public enum Termination {
        /** It ran to its end, or a command sent it a signal. */
        EXITED,
        /** It was killed or cancelled, or its sandbox was closed. */
        CANCELLED,
        /** The time limit or another. */
        LIMIT
    }

    /** {@return whether it ran to its end with status 0} */
    public boolean isSuccess() {
        return code == 0;
    }

    static ExitStatus read(Fields reply) {
        int code = reply.integer();
        String ending = reply.text();
        String message = reply.text();
        return switch (ending) {
            case "exited" -> new ExitStatus(code, Termination.EXITED, Optional.empty(), message);
            case "cancelled" -> new ExitStatus(code, Termination.CANCELLED, Optional.empty(), message);
            default -> new ExitStatus(code, Termination.LIMIT, Optional.of(Limit.named(ending)), message);
        };
    }

    static Optional<ExitStatus> readIfPresent(Fields reply) {
        return reply.hasNext() ? Optional.of(read(reply)) : Optional.empty();
    }
}
