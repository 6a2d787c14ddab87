package dev.vbash;

import static dev.vbash.Checks.assertContains;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.vbash.BashToolException.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ModelToolTest {
    /** Calls a tool with JSON that is written with single quotes. */
    private static ModelTool.Reply call(Bash bash, String name, String arguments) {
        ModelTool tool = ModelTool.all(bash).stream().filter(each -> each.name().equals(name)).findFirst().orElseThrow();
        return tool.call(arguments.replace('\'', '"'));
    }

    @Test
    void theToolsAreTheServers() {
        try (Bash bash = Bash.builder().timeoutMs(2000).build()) {
            List<ModelTool> tools = ModelTool.all(bash);
            assertEquals(
                    List.of("bash", "jobs", "read_file", "write_file", "edit_file", "changes"),
                    tools.stream().map(ModelTool::name).toList());
            assertEquals(BashTool.of(bash).description(), tools.get(0).description());
            assertEquals(BashTool.of(bash).outputSchema(), tools.get(0).outputSchema().orElseThrow());
            assertTrue(tools.get(2).isReadOnly() && tools.get(2).outputSchema().isEmpty());
        }
    }

    @Test
    void filesAreWrittenEditedAndRead() {
        try (Bash bash = Bash.builder().build()) {
            call(bash, "write_file", "{'path': 'a', 'content': 'one\\ntwo\\n'}");
            call(bash, "edit_file", "{'path': 'a', 'old_text': 'two', 'new_text': 'zwölf'}");
            assertEquals("zwölf\n", call(bash, "read_file", "{'path': 'a', 'offset': 2}").text());

            bash.exec("printf '\\xff\\xd8\\xff\\0' > photo");
            ModelTool.Image image = call(bash, "read_file", "{'path': 'photo'}").image().orElseThrow();
            assertEquals("image/jpeg", image.mediaType());
            assertArrayEquals(new byte[] {-1, -40, -1, 0}, image.bytes());
        }
    }

    @Test
    void aJobOutlivesItsCall() {
        try (Bash bash = Bash.builder().build()) {
            assertContains(call(bash, "bash", "{'command': 'sleep 500 &'}").json().orElseThrow(), "\"running\":true");
            assertContains(call(bash, "jobs", "").text(), "job 1 is running");
            assertContains(call(bash, "jobs", "{'action': 'stop', 'id': 1}").text(), "job 1 was stopped");
        }
    }

    @Test
    void theModelReachesASpawnedJob() throws Exception {
        try (Bash bash = Bash.builder().build()) {
            Job job = bash.spawn("echo fertig; echo ready >&2; sleep 500");
            job.stderr().read();
            assertContains(call(bash, "jobs", "{'action': 'read', 'id': 1}").text(), "fertig");
            call(bash, "jobs", "{'action': 'stop', 'id': 1}");
            assertEquals(ExitStatus.Termination.CANCELLED, job.waitFor().termination());
        }
    }

    @Test
    void anAmbiguousEditIsRefusedAndAnEditShowsInTheChanges(@TempDir Path project) throws IOException {
        Files.writeString(project.resolve("f"), "a\r\na\r\n");
        try (Bash bash = Bash.builder().allowMountsUnder(project).workspace(project, MountMode.OVERLAY).build()) {
            assertTrue(call(bash, "edit_file", "{'path': 'f', 'old_text': 'a', 'new_text': 'b'}").isError());
            assertEquals(List.of(), bash.changes().list());
            call(bash, "edit_file", "{'path': 'f', 'old_text': 'a', 'new_text': 'b', 'replace_all': true}");
            assertEquals("b\r\nb\r\n", bash.readFile("f"));
            assertContains(call(bash, "changes", "{}").text(), "+b");
        }
        assertEquals("a\r\na\r\n", Files.readString(project.resolve("f")));
    }

    @Test
    void theModelsMistakesAreRepliesAndOtherFailuresAreTyped() {
        Bash bash = Bash.builder().build();
        ModelTool.Reply missing = call(bash, "read_file", "{'path': 'missing'}");
        assertTrue(missing.isError());
        assertContains(missing.text(), "No such file");
        assertContains(call(bash, "bash", "{").text(), "invalid arguments");

        ModelTool jobs = ModelTool.all(bash).get(1);
        bash.cancel();
        assertEquals(Kind.CANCELLED, assertThrows(BashToolException.class, () -> jobs.call("{}")).kind());
        bash.close();
        assertEquals(Kind.UNAVAILABLE, assertThrows(BashToolException.class, () -> jobs.call("{}")).kind());
    }
}
