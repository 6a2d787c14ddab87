package dev.vbash;

/** Something that a sandbox could not do. A script that exits with an error is a result, and not an exception. */
public class BashException extends RuntimeException {
    /** A bad argument, a refused mount, a damaged snapshot, or a sandbox that is closed or busy. */
    public static final int INVALID_ARGUMENT = 1;
    /** A builder's settings are not valid. */
    public static final int INVALID_CONFIGURATION = 3;
    /** A limit ended the call, or the script of {@link Bash#execOrThrow} failed. */
    public static final int EXECUTION_ERROR = 4;
    /** A file or a stream failed. */
    public static final int IO_ERROR = 5;
    /** The native library lacks something, or cannot be loaded. */
    public static final int UNSUPPORTED = 6;
    /** The call was cancelled. */
    public static final int CANCELLED = 7;

    private static final long serialVersionUID = 1L;

    /** One of the constants. */
    private final int status;

    BashException(int status, String message) {
        this(status, message, null);
    }

    BashException(int status, String message, Throwable cause) {
        super(message, cause);
        this.status = status;
    }

    /** {@return the kind of failure: one of this class's constants} */
    public int status() {
        return status;
    }
}
