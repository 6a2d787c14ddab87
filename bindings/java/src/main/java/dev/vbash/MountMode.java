package dev.vbash;

/** What commands may do to a mounted host path. */
public enum MountMode {
    /** Read it. */
    READ_ONLY,
    /** Read it, and change it for real. */
    READ_WRITE,
    /** Read a folder, and seem to change it. The host's stays as it is until {@link Changes#apply}. */
    OVERLAY;

    static MountMode of(boolean writable) {
        return writable ? READ_WRITE : READ_ONLY;
    }
}
