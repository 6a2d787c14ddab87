package dev.vbash;

/** A {@link BashTool#call} or a {@link ModelTool#call} that gave no result. */
public final class BashToolException extends BashException {
    private static final long serialVersionUID = 1L;

    /** Whose turn it is to act. */
    public enum Kind {
        /** The arguments do not fit the schema. Give the model the message, and it can try again. */
        INVALID_INPUT,
        /** The application stopped the call. */
        CANCELLED,
        /** The sandbox is closed, or failed. */
        UNAVAILABLE
    }

    /** The kind. */
    private final Kind kind;

    BashToolException(Kind kind, BashException cause) {
        super(cause.status(), cause.getMessage(), cause);
        this.kind = kind;
    }

    /** {@return what went wrong} */
    public Kind kind() {
        return kind;
    }
}
