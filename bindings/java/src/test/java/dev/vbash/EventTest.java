package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static dev.vbash.Checks.assertFails;
import static dev.vbash.Checks.warningsOf;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class EventTest {
    private final List<Event> events = new CopyOnWriteArrayList<>();
    private final Bash.Builder builder = Bash.builder().onEvent(events::add);

    @Test
    void aCallsEventsAreTypedAndTheAuditFileHasTheSame(@TempDir Path top) throws Exception {
        Path project = Files.createDirectory(top.resolve("project")).toRealPath();
        Path audit = top.resolve("the audit.jsonl");
        String script = "echo secret > 'né w'; curl -s blocked.test";
        builder.allowMountsUnder(project).workspace(project, MountMode.OVERLAY).audit(audit);
        try (Bash bash = builder.build()) {
            Denial denial = bash.exec(script, ExecOptions.defaults().args("a")).denials().get(0);
            byte[] source = Fields.utf8(script);
            String digest = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(source));
            ExitStatus status = new ExitStatus(7, ExitStatus.Termination.EXITED, Optional.empty(), "exit status 7");
            List<Action> expected = List.of(
                    new Action.CallStarted(Optional.of((long) source.length), Optional.of(digest), 1),
                    new Action.FileChanged(project + File.separator + "né w", Action.FileChange.CREATED, true),
                    new Action.CommandStarted("/usr/bin/curl", false),
                    new Action.Connection("blocked.test", 80, false),
                    new Action.Denied(denial),
                    new Action.CallEnded(Optional.of(status)));
            assertEquals(expected, actions());
        }
        assertEquals(Files.readAllLines(audit), events.stream().map(Event::json).toList());
        assertFalse(Files.readString(audit).contains("secret"));
        Event first = events.get(0);
        assertEquals(Optional.of(1L), first.call());
        Instant written = Instant.parse(new ObjectMapper().readTree(first.json()).get("time").asText());
        assertEquals(written.toEpochMilli(), first.time().toEpochMilli());
    }

    @Test
    void jobsFileOperationsAndForksAreTold() {
        try (Bash bash = builder.build()) {
            bash.spawn("read -r line");
            bash.writeFile("/tmp/a", "");
            try (Bash fork = bash.fork()) {
                assertFails(5, "No such file", () -> fork.readFile("/tmp/missing"));
            }
        }
        ExitStatus killed = new ExitStatus(130, ExitStatus.Termination.CANCELLED, Optional.empty(), "cancelled");
        List<Action> expected = List.of(
                new Action.JobStarted(1),
                new Action.FileOperation("write", "/tmp/a", true),
                new Action.FileOperation("read", "/tmp/missing", false),
                new Action.JobEnded(1, Optional.of(killed)));
        assertEquals(expected, actions().subList(1, events.size()));
        assertNotEquals(events.get(2).sandbox(), events.get(3).sandbox());
    }

    @Test
    void anAuditFileThatCannotBeOpenedStopsTheStart(@TempDir Path folder) {
        assertContains(assertThrows(BashException.class, builder.audit(folder)::build).getMessage(), "audit");
    }

    @Test
    void aListenerThatThrowsOrReentersIsLoggedAndOthersStillHear() {
        AtomicReference<Bash> self = new AtomicReference<>();
        Bash.Builder failing = Bash.builder()
                .onEvent(event -> {
                    throw new StackOverflowError("broken");
                })
                .onEvent(event -> self.get().exec("true"))
                .onEvent(events::add);
        try (Bash bash = failing.build()) {
            self.set(bash);
            List<String> warnings = warningsOf(() -> assertEquals("hi\n", bash.exec("echo hi").stdout()));
            assertEquals(2, events.size());
            assertContains(warnings.get(0), "broken");
            assertContains(warnings.get(1), "an event listener cannot use its sandbox");
        }
    }

    @Test
    void aListenerMayCloseItsSandbox() {
        AtomicReference<Bash> self = new AtomicReference<>();
        self.set(builder.onEvent(event -> self.get().close()).build());
        assertFails(7, "cancelled", () -> self.get().exec("sleep 600"));
    }

    @Test
    void aFloodIsCountedAndHidesNoOtherKind() {
        Semaphore permits = new Semaphore(0);
        EventQueue queue = new EventQueue(List.of(event -> permits.acquireUninterruptibly(), events::add));
        Event large = new Event(Instant.EPOCH, "s", Optional.empty(), new Action.JobStarted(1), "x".repeat(1 << 20));
        for (int i = 0; i < 100; i++) {
            queue.add(large);
        }
        queue.add(new Event(Instant.EPOCH, "s", Optional.empty(), new Action.Unobserved("last"), ""));
        permits.release(200);
        queue.awaitDelivery();

        long heard = actions().stream().filter(large.action()::equals).count();
        long dropped = actions().stream().mapToLong(one -> one instanceof Action.Dropped notice ? notice.count() : 0).sum();
        assertTrue(heard < 20, heard + " were kept");
        assertEquals(100, heard + dropped);
        assertEquals(new Action.Unobserved("last"), actions().get(events.size() - 1));
    }

    private List<Action> actions() {
        return events.stream().map(Event::action).toList();
    }
}
