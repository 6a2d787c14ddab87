package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.assertFails;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import com.sun.net.httpserver.HttpServer;
import dev.vbash.Changes.Change;
import dev.vbash.Changes.Kind;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HostTest {
    @TempDir
    Path top;
    private Path folder;

    @BeforeEach
    void fill() throws IOException {
        folder = Files.createDirectory(top.resolve("a folder"));
        Files.writeString(folder.resolve("f"), "host\n");
    }

    @Test
    void aMountNeedsAnAllowedPrefix() {
        assertFails(1, "allowed mount prefix", () -> Bash.builder().mount("/m", folder).build());
        assertFails(1, "allowed mount prefix", () -> Bash.builder().allowMountsUnder(folder).mount("/m", top).build());
        try (Bash bash = Bash.builder().allowMountsUnder(folder.toString()).build()) {
            assertFails(1, "allowed mount prefix", () -> bash.mount("/m", folder.resolve("..")));
            bash.mount("/m", folder.toString());
            assertEquals("host\n", bash.readFile("/m/f"));
            bash.unmount("/m");
            assertFails(5, "No such file", () -> bash.readFile("/m/f"));
            assertFails(1, "/m", () -> bash.unmount("/m"));
        }
    }

    @Test
    void aRefusedMountIsABadArgument() throws IOException {
        try (FileSystem zip = FileSystems.newFileSystem(top.resolve("z.zip"), Map.of("create", "true"));
                Bash bash = Bash.builder().allowMountsUnder(top).mount("/m", folder).build()) {
            assertFails(1, "not a path of this machine", () -> bash.mount("/z", zip.getPath(folder.toString())));
            assertFails(1, "/m", () -> bash.mount("/m", folder));
            assertFails(1, "", () -> bash.mount("/n\0", folder));
            assertFails(1, "", () -> bash.mount("/n", folder + "\0"));
            bash.mount("/\ud83d\ude00", folder);
            assertEquals("/\ud83d\ude00/f\n", bash.execOrThrow("echo /?/f | grep -o '/[^m]/f'").stdout());
        }
    }

    @Test
    void aMountIsReadOnlyUnlessSaid() throws IOException {
        Bash.Builder builder = Bash.builder().allowMountsUnder(top).mount("/ro", folder.toString()).cwd("/ro");
        try (Bash bash = builder.mount("/rw", folder.toString(), true).build()) {
            assertContains(bash.exec("echo new > f").stderr(), "Read-only file system");
            assertEquals("host\n", Files.readString(folder.resolve("f")));
            bash.execOrThrow("echo new > /rw/f");
            assertEquals("new\n", Files.readString(folder.resolve("f")));
        }
    }

    @Test
    void anOverlayIsReviewedAndApplied() throws IOException {
        Bash.Builder builder = Bash.builder().allowMountsUnder(top).mount("/p", folder, MountMode.OVERLAY).cwd("/p");
        builder.keepChangesIn(top.resolve("changes"));
        try (Bash first = builder.build()) {
            first.execOrThrow("echo guest > f; touch clash unwanted");
        }
        try (Bash bash = builder.build()) {
            assertEquals("host\n", Files.readString(folder.resolve("f")));
            Files.writeString(folder.resolve("clash"), "mine");
            Changes changes = bash.changes();
            Change edit = new Change("f", Kind.MODIFIED, false, false);
            assertEquals(List.of(edit), changes.list("f"));
            assertContains(changes.diff("f"), "-host\n+guest\n");
            assertContains(new String(changes.patch(), UTF_8), "diff --git a/f b/f\n");
            assertContains(changes.stat(), "3 files changed");
            changes.discard("unwanted");
            changes.discard();
            assertEquals(List.of(), changes.apply().written());
            Changes.Applied applied = changes.applyAll();
            assertEquals(List.of(edit), applied.written());
            assertEquals(List.of("clash"), applied.refused().stream().map(one -> one.change().path()).toList());
            changes.discardAll();
            assertEquals(List.of(), changes.list());
        }
        assertEquals("guest\nmine", Files.readString(folder.resolve("f")) + Files.readString(folder.resolve("clash")));
        assertFalse(Files.exists(folder.resolve("unwanted")));
    }

    @Test
    void whatGitIgnoresIsOnlyAppliedOnRequest() {
        Bash.Builder builder = Bash.builder().allowMountsUnder(top).mount("/p", folder, MountMode.OVERLAY).cwd("/p");
        try (Bash bash = builder.build()) {
            bash.execOrThrow("git init -q; echo '*.o' > .gitignore; touch a.o");
            bash.changes().applyAll();
            assertFalse(Files.exists(folder.resolve("a.o")));
            List<Change> written = bash.changes().withIgnored().applyAll().written();
            assertEquals(List.of(new Change("a.o", Kind.ADDED, false, false)), written);
        }
    }

    @Test
    void onlyAllowedHostsAreReached() throws IOException {
        List<String> tokens = new CopyOnWriteArrayList<>();
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", exchange -> {
            tokens.add(exchange.getRequestHeaders().getFirst("X-Token"));
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        server.start();
        String host = "127.0.0.1:" + server.getAddress().getPort();
        String script = "curl -sS -w '%{http_code}' http://" + host;
        try (Bash closed = Bash.builder().build();
                Bash elsewhere = Bash.builder().allowNetwork("example.test").build();
                Bash open = Bash.builder().allowNetwork(host).secretHeader(host, "X-Token", "fake").build()) {
            assertContains(closed.exec(script).stderr(), "network access not configured");
            assertNotEquals(0, elsewhere.exec(script).exitCode());
            assertEquals("204", open.execOrThrow(script).stdout());
            assertEquals(List.of("fake"), tokens);
        } finally {
            server.stop(0);
        }
    }
}
