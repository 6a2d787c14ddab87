package dev.vbash;

import static dev.vbash.Fields.present;

import java.time.Instant;
import java.util.Optional;

/**
 * What a {@link FileProvider} tells of a file or a folder.
 *
 * @param isFolder whether it is a folder
 * @param size a file's length in bytes
 * @param modified when it was last changed, if that is known
 * @param isExecutable whether commands may run it
 */
public record FileInfo(boolean isFolder, long size, Optional<Instant> modified, boolean isExecutable) {
    /**
     * Refuses a negative size.
     *
     * @param isFolder whether it is a folder
     * @param size a file's length in bytes
     * @param modified when it was last changed, if that is known
     * @param isExecutable whether commands may run it
     */
    public FileInfo {
        present(modified);
        if (size < 0) {
            throw new BashException(BashException.INVALID_ARGUMENT, "the size " + size + " is negative");
        }
    }

    /**
     * {@return a file that is not executable}
     *
     * @param size its length in bytes
     */
    public static FileInfo file(long size) {
        return new FileInfo(false, size, Optional.empty(), false);
    }

    /** {@return a folder} */
    public static FileInfo folder() {
        return new FileInfo(true, 0, Optional.empty(), false);
    }
}
