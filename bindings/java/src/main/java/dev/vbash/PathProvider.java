package dev.vbash;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** The files in a folder of any {@code java.nio} file system. */
final class PathProvider implements FileProvider {
    /** It is not empty, so that a command tries to read it, and fails. */
    private static final FileInfo UNREADABLE = FileInfo.file(1);

    private interface Step<T> {
        T run() throws IOException;
    }

    private final ConfinedFolder folder;
    private final boolean isPosix;
    private final boolean isZip;
    /** A move could bring a link onto a path between its check and its use, so nothing else runs during one. */
    private final ReadWriteLock moves = new ReentrantReadWriteLock();

    PathProvider(Path top) {
        try {
            folder = new ConfinedFolder(Fields.present(top));
        } catch (IOException failure) {
            throw new BashException(BashException.INVALID_ARGUMENT, top + " is not a folder: " + failure, failure);
        }
        isPosix = top.getFileSystem().supportedFileAttributeViews().contains("posix");
        isZip = top.getFileSystem().provider().getScheme().equals("jar");
    }

    @Override
    public FileInfo stat(String path) throws IOException {
        return holding(moves.readLock(), () -> describe(folder.find(path)));
    }

    @Override
    public Map<String, FileInfo> list(String path) throws IOException {
        return holding(moves.readLock(), () -> describeAll(folder.find(path)));
    }

    @Override
    public byte[] read(String path, long offset, int length) throws IOException {
        return holding(moves.readLock(), () -> {
            Path file = folder.find(path);
            checkThatItIsRegular(file);
            // A zip file's channel would unpack the whole entry into the heap.
            try (InputStream content = Files.newInputStream(file)) {
                return skips(content, offset) ? content.readNBytes(length) : new byte[0];
            }
        });
    }

    @Override
    public void write(String path, byte[] content) throws IOException {
        holding(moves.readLock(), () -> replace(folder.find(path), content));
    }

    @Override
    public void createFolder(String path) throws IOException {
        holding(moves.readLock(), () -> Files.createDirectory(folder.find(path)));
    }

    @Override
    public void removeFile(String path) throws IOException {
        holding(moves.readLock(), () -> {
            Files.delete(entryToMove(path));
            return null;
        });
    }

    @Override
    public void removeFolder(String path) throws IOException {
        removeFile(path);
    }

    @Override
    public void rename(String from, String to) throws IOException {
        holding(moves.writeLock(), () -> {
            Path source = entryToMove(from);
            Path target = entryToMove(to);
            if (!Files.isDirectory(source, NOFOLLOW_LINKS)) {
                return moveFile(source, target);
            }
            // A zip file would move the folder, and leave its files behind.
            if (isZip) {
                throw new UnsupportedOperationException("a zip file cannot move a folder");
            }
            try {
                return Files.move(source, target, ATOMIC_MOVE, REPLACE_EXISTING);
            } catch (AtomicMoveNotSupportedException unsupported) {
                throw new UnsupportedOperationException(unsupported);
            }
        });
    }

    /** A link is moved or removed itself, wherever it leads. */
    private Path entryToMove(String path) throws IOException {
        if (path.isEmpty()) {
            throw new AccessDeniedException(path, null, "it is the top of the mount");
        }
        return folder.find(path);
    }

    private Map<String, FileInfo> describeAll(Path parent) throws IOException {
        ConfinedFolder.checkThatItIsAFolder(parent);
        Map<String, FileInfo> entries = new HashMap<>();
        try (DirectoryStream<Path> children = Files.newDirectoryStream(parent)) {
            for (Path child : children) {
                try {
                    entries.put(child.getFileName().toString(), describe(child));
                } catch (NoSuchFileException removedMeanwhile) {
                    // It is no longer in the folder.
                }
            }
        }
        return entries;
    }

    private FileInfo describe(Path path) throws IOException {
        BasicFileAttributes attributes = attributes(path);
        if (!attributes.isRegularFile() && !ConfinedFolder.isFolder(attributes)) {
            return UNREADABLE;
        }
        boolean isExecutable = attributes instanceof PosixFileAttributes posix
                && isPosix
                && posix.permissions().contains(PosixFilePermission.OWNER_EXECUTE);
        return new FileInfo(
                attributes.isDirectory(),
                attributes.isDirectory() ? 0 : attributes.size(),
                Optional.ofNullable(attributes.lastModifiedTime()).map(FileTime::toInstant),
                isExecutable);
    }

    private BasicFileAttributes attributes(Path path) throws IOException {
        if (isPosix) {
            return Files.readAttributes(path, PosixFileAttributes.class, NOFOLLOW_LINKS);
        }
        return Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS);
    }

    /** Opening a link would follow it, and opening a named pipe would wait for ever. */
    private void checkThatItIsRegular(Path file) throws IOException {
        if (!attributes(file).isRegularFile()) {
            throw new AccessDeniedException(file.toString(), null, "it is not a regular file");
        }
    }

    /** It is false if the stream is shorter. */
    private static boolean skips(InputStream content, long count) throws IOException {
        try {
            content.skipNBytes(count);
            return true;
        } catch (EOFException shorter) {
            return false;
        }
    }

    /** Writes a new file beside it first, so that a failure leaves the old content whole. */
    private Path replace(Path file, byte[] content) throws IOException {
        boolean exists = Files.exists(file, NOFOLLOW_LINKS);
        if (exists) {
            checkThatItIsRegular(file);
            if (!Files.isWritable(file)) {
                throw new AccessDeniedException(file.toString());
            }
        }
        Path draft = file.resolveSibling(".vbash-" + UUID.randomUUID());
        try {
            try (OutputStream stream = Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW)) {
                // The mode comes first, so that a private file's content is never open to others.
                if (exists && isPosix && !isZip) {
                    Files.setPosixFilePermissions(draft, Files.getPosixFilePermissions(file));
                }
                stream.write(content);
            }
            // A zip file has no entry until its stream is closed.
            if (exists && isPosix && isZip) {
                Files.setPosixFilePermissions(draft, Files.getPosixFilePermissions(file));
            }
            return moveFile(draft, file);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    private static Path moveFile(Path source, Path target) throws IOException {
        try {
            return Files.move(source, target, ATOMIC_MOVE, REPLACE_EXISTING);
        } catch (AtomicMoveNotSupportedException | UnsupportedOperationException notAtomic) {
            return Files.move(source, target, REPLACE_EXISTING);
        }
    }

    private static <T> T holding(Lock lock, Step<T> step) throws IOException {
        lock.lock();
        try {
            return step.run();
        } finally {
            lock.unlock();
        }
    }
}
