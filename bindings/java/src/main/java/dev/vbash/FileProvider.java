package dev.vbash;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;

/**
 * A tree of files that is {@linkplain Bash.Builder#mount(String, FileProvider, MountMode) mounted} like a host folder,
 * and asked only for what commands use.
 *
 * <p>A path is relative to the top of the tree, which is {@code ""}. Its names are separated by {@code /}, and none is
 * empty, {@code .} or {@code ..}. Methods run on daemon threads, perhaps several at once, and may block: a limit ends
 * the call without waiting for them.
 *
 * <p>A command sees the exceptions of {@code java.nio.file}, such as {@link NoSuchFileException} and
 * {@link AccessDeniedException}, as the errors that they stand for. Any other is an I/O error, and is logged. The
 * methods that change something are needed only for a writable mount.
 */
public interface FileProvider {
    /**
     * {@return the files in a folder of any file system}
     *
     * <p>A write replaces the file in one step, where the file system can. No symbolic link in the folder is
     * followed: like a special file, it is listed as a file that cannot be opened. Another program that swaps in a link
     * while a command runs can defeat this check. An ordinary mount of a host folder has neither limit.
     *
     * @param folder a folder that exists. Its file system stays yours to close
     */
    static FileProvider of(Path folder) {
        return new PathProvider(folder);
    }

    /**
     * {@return the description of a file or a folder}
     *
     * @param path the file or folder
     * @throws IOException {@link NoSuchFileException} if it is missing
     */
    FileInfo stat(String path) throws IOException;

    /**
     * {@return the names in a folder, each with what {@link #stat} would give}
     *
     * @param path the folder
     * @throws IOException if it cannot be listed
     */
    Map<String, FileInfo> list(String path) throws IOException;

    /**
     * {@return a part of a file} No bytes mean that the file ends there, so it is also asked at the very end.
     *
     * @param path the file
     * @param offset where the part starts
     * @param length the most bytes to give
     * @throws IOException if it cannot be read
     */
    byte[] read(String path, long offset, int length) throws IOException;

    /**
     * Creates a file, or replaces all of its content.
     *
     * @param path the file
     * @param content its content
     * @throws IOException if it cannot be written
     */
    default void write(String path, byte[] content) throws IOException {
        throw new UnsupportedOperationException("FileProvider.write is not implemented");
    }

    /**
     * Creates a folder in one that exists.
     *
     * @param path the new folder
     * @throws IOException if it cannot be created
     */
    default void createFolder(String path) throws IOException {
        throw new UnsupportedOperationException("FileProvider.createFolder is not implemented");
    }

    /**
     * Removes a file.
     *
     * @param path the file
     * @throws IOException if it cannot be removed
     */
    default void removeFile(String path) throws IOException {
        throw new UnsupportedOperationException("FileProvider.removeFile is not implemented");
    }

    /**
     * Removes an empty folder.
     *
     * @param path the folder
     * @throws IOException if it cannot be removed
     */
    default void removeFolder(String path) throws IOException {
        throw new UnsupportedOperationException("FileProvider.removeFolder is not implemented");
    }

    /**
     * Moves a file or a folder, and replaces a file that is in the way. After an
     * {@link UnsupportedOperationException}, the sandbox copies and removes instead.
     *
     * @param from its path
     * @param to its new path
     * @throws IOException if it cannot be moved
     */
    default void rename(String from, String to) throws IOException {
        throw new UnsupportedOperationException("FileProvider.rename is not implemented");
    }
}
