package dev.vbash;

import static java.util.Objects.requireNonNull;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.ReadOnlyFileSystemException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/** Answers the native library's questions to a sandbox's providers, and to its files that are functions. */
final class ProvidedFiles {
    private static final Map<Class<? extends Exception>, String> ERROR_KINDS = Map.of(
            NoSuchFileException.class, "not-found",
            FileNotFoundException.class, "not-found",
            AccessDeniedException.class, "denied",
            FileAlreadyExistsException.class, "exists",
            NotDirectoryException.class, "not-a-folder",
            DirectoryNotEmptyException.class, "not-empty",
            ReadOnlyFileSystemException.class, "read-only",
            InvalidPathException.class, "bad-name",
            UnsupportedOperationException.class, "unsupported");

    private final List<FileProvider> providers;
    private final List<Callable<byte[]>> contents;

    ProvidedFiles(List<FileProvider> providers, List<Callable<byte[]>> contents) {
        this.providers = List.copyOf(providers);
        this.contents = List.copyOf(contents);
    }

    boolean isEmpty() {
        return providers.isEmpty() && contents.isEmpty();
    }

    /** The reply is {@code ok} and the result, or the kind of an error and its message. */
    byte[][] answer(Fields fields) {
        String operation = fields.text();
        int index = fields.integer();
        List<Object> reply = new ArrayList<>(List.of("ok"));
        try {
            if (operation.equals("content")) {
                Callbacks.prepareThreadFor(contents.get(index));
                reply.add(requireNonNull(contents.get(index).call(), "a file's function gave null"));
            } else {
                ask(providers.get(index), operation, fields, reply);
            }
            return Fields.encode(reply.toArray());
        } catch (UncheckedIOException | DirectoryIteratorException wrapper) {
            return describe(wrapper.getCause());
        } catch (Throwable thrown) {
            return describe(thrown);
        }
    }

    private static void ask(FileProvider provider, String operation, Fields fields, List<Object> reply)
            throws IOException {
        Callbacks.prepareThreadFor(provider);
        String path = fields.text();
        switch (operation) {
            case "stat" -> addInfo(reply, provider.stat(path));
            case "list" -> requireNonNull(provider.list(path), "FileProvider.list gave null").forEach((name, info) -> {
                reply.add(name);
                addInfo(reply, info);
            });
            case "read" -> {
                byte[] bytes = provider.read(path, fields.number(), (int) Math.min(fields.number(), 1 << 30));
                reply.add(requireNonNull(bytes, "FileProvider.read gave null"));
            }
            case "write" -> provider.write(path, fields.bytes());
            case "create-folder" -> provider.createFolder(path);
            case "remove-file" -> provider.removeFile(path);
            case "remove-folder" -> provider.removeFolder(path);
            case "rename" -> provider.rename(path, fields.text());
            default -> throw new UnsupportedOperationException(operation);
        }
    }

    private static void addInfo(List<Object> reply, FileInfo info) {
        requireNonNull(info, "a FileProvider gave null for a FileInfo; throw NoSuchFileException for a missing path");
        reply.addAll(List.of(info.size(), info.isFolder(), info.isExecutable()));
        reply.add(info.modified().map(time -> Long.toString(time.getEpochSecond())).orElse(""));
        reply.add(info.modified().map(Instant::getNano).orElse(0));
    }

    /** A command sees only the kind. The library logs the message of an error that has none. */
    private static byte[][] describe(Throwable thrown) {
        for (Map.Entry<Class<? extends Exception>, String> kind : ERROR_KINDS.entrySet()) {
            if (kind.getKey().isInstance(thrown)) {
                return Fields.encode(kind.getValue(), thrown);
            }
        }
        return Fields.encode("other", thrown);
    }
}
